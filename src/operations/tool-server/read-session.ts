/** The `read_session` tool: reads another session's messages from a search's hit on, masked and paged. */
import { findExactly } from "../../catalog/resolve.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { sliceContents, type TextPosition } from "../../context/tools/contents.js";
import { outlineHistory, withContents } from "../../context/tools/history.js";
import { cursorsFor, findIn } from "../../context/tools/pages.js";
import type { ToolRequest } from "../../context/tools/types.js";
import { TurnlogError } from "../../model/errors.js";
import type { Summary } from "../../model/summary.js";
import { maskerOf } from "../../secrets/masker.js";
import { PAGE_CHARS } from "../../sessions/artifacts/read.js";
import { storedSource } from "../../sessions/record-source.js";
import { lenientFinder } from "../../workspaces/environment.js";

const MESSAGES = 20;

/** Finds the session that a model named. The usual error would quote session titles, which are not masked. */
export function sessionNamed(context: StoreContext, reference: string): Summary {
  const [session, other] = findExactly(context.catalog, reference);
  if (session && !other) return session;
  throw new TurnlogError("not_found", '"session_id" names no session. Give one from an earlier search.');
}

/** Returns the position of `query` in a message's contents, or their start if it is not there. */
function positionOf(contents: { text: string }[], query: string): TextPosition {
  for (const [index, { text }] of contents.entries()) {
    const match = findIn(text, query);
    if (match) return [index, match.at];
  }
  return [0, 0];
}

export async function readSession(context: StoreContext, request: ToolRequest): Promise<object> {
  const { session_id = "", seq = 1, query, limit = MESSAGES } = request;
  context.catalog.beginOperation();
  const { id, workdir, rereadAt } = sessionNamed(context, session_id);
  const source = storedSource(context.home, id);
  const masker = maskerOf(await lenientFinder(context, workdir ?? undefined));
  const cursors = cursorsFor({ sessionId: id }, request, rereadAt ?? undefined);
  const items = outlineHistory(source).flatMap((window) => window.items);
  // A hit in a message that was amended has the `seq` of the amendment.
  const hit = items.find(({ stored }) => stored === seq)?.seq ?? seq;
  const [from = hit, ...resumeAt] = cursors.place?.split(".").map(Number) ?? [];
  // Take one message more than a page, to find out whether there is a next page.
  const wanted = items.filter((item) => item.seq >= from).slice(0, limit + 1);
  const read = [...withContents({ source }, wanted)].sort((a, b) => a.item.seq - b.item.seq);

  const messages: object[] = [];
  const page = (next?: number[]) => ({
    session_id: id,
    messages,
    next_cursor: next ? cursors.at(next.join(".")) : null,
  });
  let room: number = PAGE_CHARS;
  for (const { item, head, contents } of read) {
    if (messages.length === limit) return page([item.seq, 0, 0]);
    // Mask each text whole, since a secret that a page cuts in two might not be recognised.
    const masked = contents.map((content) => ({
      ...content,
      text: masker.text(content.text),
      // `read_artifact` reads only the caller's session, so an artifact's id is of no use here.
      about: masker.value({ ...content.about, artifact_id: undefined }),
    }));
    let start: TextPosition = [0, 0];
    if (item.seq === from && resumeAt.length > 0) start = resumeAt as TextPosition;
    else if (item.seq === from) start = positionOf(masked, query);
    const [shown, rest] = sliceContents(masked, start, room);
    const message = { seq: item.seq, role: head.role, created_at: head.created_at, contents: shown };
    if (shown.length > 0) messages.push(message);
    if (rest) return page([item.seq, ...rest]);
    room -= JSON.stringify(message).length;
  }
  return page();
}
