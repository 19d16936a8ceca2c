/** Streams a session's new messages as server-sent events of rendered HTML. */
import { streamSSE } from "hono/streaming";
import type { Summary } from "../model/summary.js";
import { MessageRange, renderMessageRange } from "./message-range.js";
import { countOf, type SiteContext } from "./request-context.js";

/** How many earlier messages to reread, to catch those written while the page was loading. */
const BACKLOG = 200;
/** The delay before sending. It is longer while a tool call lacks its result, so the two render together. */
const WAIT_MS = { settled: 50, open: 3000 };

export function live(
  c: SiteContext,
  session: Summary,
  closing: AbortSignal,
  onFailure: (error: unknown) => void,
): Response {
  const request = c.get("request");
  const after = Number(c.req.header("last-event-id")) || (countOf(request, "after") ?? 0);
  return streamSSE(c, async (stream) => {
    const left = new AbortController();
    stream.onAbort(() => left.abort());
    let range = new MessageRange();
    let sent = Promise.resolve();
    let timer: NodeJS.Timeout | undefined;
    const send = () => {
      const { records } = range;
      range = new MessageRange();
      const write = async () =>
        stream.writeSSE({
          id: String(records.at(-1)?.seq),
          data: (await renderMessageRange(request, session, records)).source,
        });
      // A failure ends the stream. The browser then reconnects from the last event that it received.
      sent = sent.then(write).catch((error) => {
        left.abort();
        onFailure(error);
      });
    };
    const signal = AbortSignal.any([left.signal, closing]);
    for await (const record of request.store.follow(session.id, {
      last: BACKLOG,
      mask: request.mask,
      signal,
    })) {
      if (record.seq <= after) continue;
      range.add(record);
      clearTimeout(timer);
      if (range.isFull) send();
      else timer = setTimeout(send, range.isSettled ? WAIT_MS.settled : WAIT_MS.open);
    }
    clearTimeout(timer);
  });
}
