/** The read-only `history` tool, with which a model lists, reads and searches its session's messages. */

import { TurnlogError } from "../../model/errors.js";
import type { RecordOf, SessionRecord } from "../../model/records.js";
import { clip } from "../../model/text.js";
import { isRecalled, TOOL_ACTIONS, toolAtEnd } from "../../model/tools.js";
import { PAGE_CHARS } from "../../sessions/artifacts/read.js";
import type { Records } from "../../sessions/record-source.js";
import { ToolNames } from "../../sessions/tool-names.js";
import { isMainMessage, notingAmendments, unrewoundRecords } from "../history.js";
import { type Content, contentsOf, isShown, sliceContents, type TextPosition } from "./contents.js";
import { cursorsFor, findIn, pageOf } from "./pages.js";
import type { ToolRequest, ToolSession } from "./types.js";

const PREVIEW_CHARS = 500;

/** A message with visible content. Only its position is kept, so a long session needs little memory. */
export interface HistoryItem {
  seq: number;
  /** The `seq` of the record with the current content. It differs from `seq` if the message was amended. */
  stored: number;
  time: string;
  window: HistoryWindow;
}

/** The items between two compactions. A window starts at the first message that its compaction kept. */
export interface HistoryWindow {
  /** The `seq` of the compaction that started this window, or 0 for the first window. */
  opener: number;
  from: number;
  items: HistoryItem[];
}

/** Lists the windows, oldest first, without dropped or rewound messages and without undone compactions. */
export function outlineHistory(records: Records): HistoryWindow[] {
  const amended = new Map<number, { stored: number; shown: boolean }>();
  const undone = new Set<number | undefined>();
  const windows: HistoryWindow[] = [];
  const places: Omit<HistoryItem, "window">[] = [];
  const place = (record: RecordOf<"message">) => ({ stored: record.seq, shown: isShown(record) });
  for (const record of unrewoundRecords(notingAmendments(records.backwards(), amended, place))) {
    const { seq, time } = record;
    if (record.type === "step") undone.add(record.undoes);
    if (record.type === "compaction" && !undone.has(seq))
      windows.unshift({ opener: seq, from: record.keepFrom ?? seq, items: [] });
    if (!isMainMessage(record)) continue;
    const { stored, shown } = amended.get(seq) ?? place(record);
    if (shown) places.push({ seq, stored, time });
  }
  const first: HistoryWindow = { opener: 0, from: 0, items: [] };
  for (const place of places.reverse()) {
    const window = windows.findLast(({ from }) => from <= place.seq) ?? first;
    window.items.push({ ...place, window });
  }
  return [first, ...windows];
}

/** Yields each item with its message, in the order of `records`, and stops reading after the last item. */
function* messagesOf(
  items: HistoryItem[],
  records: Iterable<SessionRecord>,
): Generator<[HistoryItem, RecordOf<"message">]> {
  const wanted = new Map(items.map((item) => [item.stored, item]));
  for (const record of records) {
    if (wanted.size === 0) return;
    const item = wanted.get(record.seq);
    if (item && record.type === "message" && wanted.delete(record.seq)) yield [item, record];
  }
}

/** Window and item ids are built from a record's `seq`, so they stay valid later, and in a fork or a copy. */
const windowId = ({ opener }: HistoryWindow) => `w${opener}`;
const itemId = ({ seq }: HistoryItem) => `m${seq}`;

const headOf = (item: HistoryItem, { role }: RecordOf<"message">) => ({
  item_id: itemId(item),
  window_id: windowId(item.window),
  role,
  created_at: item.time,
});

/** Yields the items with their contents, oldest first. A result with no tool name gets its call's name. */
export function* withContents({ source }: Pick<ToolSession, "source">, items: HistoryItem[]) {
  const tools = new ToolNames(() => []);
  function* noting(): Generator<SessionRecord> {
    for (const record of source.forwards()) {
      tools.note(record);
      yield record;
    }
  }
  for (const [item, message] of messagesOf(items, noting())) {
    const { contents, omitted } = contentsOf(message, source.blobs, tools.of);
    yield { item, head: { ...headOf(item, message), omitted_kinds: omitted }, contents };
  }
}

function listWindows(session: ToolSession, request: ToolRequest, all: HistoryWindow[]) {
  const cursors = cursorsFor(session, request);
  const described = (window: HistoryWindow) => ({
    window_id: windowId(window),
    item_count: window.items.length,
    start_time: window.items[0]?.time ?? null,
    end_time: window.items.at(-1)?.time ?? null,
    current: window === all.at(-1),
    boundary: window.opener === 0 ? "session_start" : "successful_compaction",
  });
  const older = all.filter(({ opener }) => opener < Number(cursors.place ?? Infinity)).reverse();
  const entries = older.map((window): [number, object] => [window.opener, described(window)]);
  const [windows, next_cursor] = pageOf(entries, request, cursors);
  return { windows, next_cursor };
}

function listItems(session: ToolSession, request: ToolRequest, all: HistoryWindow[]) {
  const { window_id, limit = 20 } = request;
  const window = all.find((each) => windowId(each) === window_id);
  if (!window)
    throw new TurnlogError(
      "not_found",
      `There is no window "${clip(window_id, 40)}". list_windows gives the ids.`,
    );
  const cursors = cursorsFor(session, request);
  // Take one item more than a page, to find out whether there is a next page.
  const wanted = window.items.filter(({ seq }) => seq > Number(cursors.place ?? 0)).slice(0, limit + 1);
  const previews: [number, object][] = [];
  for (const { item, head, contents } of withContents(session, wanted)) {
    const [shown, rest] = sliceContents(contents, [0, 0], PREVIEW_CHARS);
    previews.push([item.seq, { ...head, contents: shown, truncated: rest !== undefined }]);
  }
  previews.sort(([a], [b]) => a - b);
  const [items, next_cursor] = pageOf(previews, request, cursors);
  return { window_id, items, next_cursor };
}

function readItem(session: ToolSession, request: ToolRequest, all: HistoryWindow[]) {
  const wanted = all.flatMap(({ items }) => items).filter((item) => itemId(item) === request.item_id);
  const [found] = withContents(session, wanted);
  if (!found) {
    const message = `There is no item "${clip(request.item_id, 40)}". list_items and search_contents give the ids.`;
    throw new TurnlogError("not_found", message);
  }
  const cursors = cursorsFor(session, request, found.item.stored);
  const start = (cursors.place ?? "0.0").split(".").map(Number) as TextPosition;
  const [contents, rest] = sliceContents(found.contents, start, PAGE_CHARS);
  return { ...found.head, contents, next_cursor: rest ? cursors.at(rest.join(".")) : null };
}

/**
 * Whether a content is a call to one of turnlog's own tools, or such a tool's reply. A search skips these,
 * because it would otherwise find its own query. Calls to `notes` count only if they are searches.
 */
function isEcho({ part, text }: Content): boolean {
  if (part.type !== "tool_call") return part.type === "tool_result" && isRecalled(text);
  const tool = toolAtEnd(part.name);
  // Other servers have tools such as `git_history`, so check the arguments as well as the name.
  if (tool === "history") return TOOL_ACTIONS.history.some((action) => text.includes(`"${action}"`));
  return tool === "notes" ? text.includes('"search_contents"') : tool !== undefined;
}

/** Finds `query` in a content. Call arguments are JSON, so the JSON-escaped query is tried there first. */
function matchIn(content: Content, query: string) {
  const escaped =
    content.part.type === "tool_call" && findIn(content.text, JSON.stringify(query).slice(1, -1));
  return escaped || findIn(content.text, query);
}

function search(session: ToolSession, request: ToolRequest, all: HistoryWindow[]) {
  const { query } = request;
  const { source } = session;
  const cursors = cursorsFor(session, request);
  const older = all
    .flatMap(({ items }) => items)
    .filter(({ stored }) => stored < Number(cursors.place ?? Infinity));
  function* found(): Generator<[number, object]> {
    for (const [item, message] of messagesOf(older, source.backwards())) {
      for (const [index, content] of contentsOf(message, source.blobs, () => undefined).contents.entries()) {
        const match = !isEcho(content) && matchIn(content, query);
        if (!match) continue;
        const reading = {
          ...request,
          action: "read_item",
          item_id: itemId(item),
          query: "",
          cursor: undefined,
        };
        const read_cursor = cursorsFor(session, reading, item.stored).at(`${index}.${match.at}`);
        yield [item.stored, { ...headOf(item, message), snippet: match.snippet, read_cursor }];
        break;
      }
    }
  }
  const [matches, next_cursor] = pageOf(found(), request, cursors);
  return { query, matches, next_cursor };
}

export function history(session: ToolSession, request: ToolRequest): object {
  const windows = outlineHistory(session.source);
  if (request.action === "list_windows") return listWindows(session, request, windows);
  if (request.action === "list_items") return listItems(session, request, windows);
  if (request.action === "read_item") return readItem(session, request, windows);
  return search(session, request, windows);
}
