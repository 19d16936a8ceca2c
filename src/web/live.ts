/** A session's new messages, as server-sent events of rendered HTML. */
import { streamSSE } from "hono/streaming";
import type { Summary } from "../model/summary.js";
import { MessageRange, renderMessageRange } from "./message-range.js";
import { countOf, type SiteContext } from "./request-context.js";

/** Following begins this far back, to take in what was written while the page was loading. */
const BACKLOG = 200;
/** A call waits this long for its result, so that the two are shown as one. */
const WAIT_MS = { settled: 50, open: 3000 };

export function live(
  c: SiteContext,
  session: Summary,
  closing: AbortSignal,
  onFailure: (error: unknown) => void,
): Response {
  const visit = c.get("visit");
  const after = Number(c.req.header("last-event-id")) || (countOf(visit, "after") ?? 0);
  return streamSSE(c, async (stream) => {
    const left = new AbortController();
    stream.onAbort(() => left.abort());
    let stretch = new MessageRange();
    let sent = Promise.resolve();
    let timer: NodeJS.Timeout | undefined;
    const send = () => {
      const { records } = stretch;
      stretch = new MessageRange();
      const write = async () =>
        stream.writeSSE({
          id: String(records.at(-1)?.seq),
          data: (await renderMessageRange(visit, session, records)).source,
        });
      // A failure ends the stream, and the browser asks again from the last event that it had.
      sent = sent.then(write).catch((error) => {
        left.abort();
        onFailure(error);
      });
    };
    const signal = AbortSignal.any([left.signal, closing]);
    for await (const record of visit.store.follow(session.id, { last: BACKLOG, mask: visit.mask, signal })) {
      if (record.seq <= after) continue;
      stretch.add(record);
      clearTimeout(timer);
      if (stretch.isFull) send();
      else timer = setTimeout(send, stretch.isSettled ? WAIT_MS.settled : WAIT_MS.open);
    }
    clearTimeout(timer);
  });
}
