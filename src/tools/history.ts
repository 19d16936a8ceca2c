/** The `history` tool. It only reads. */
import { PAGE_CHARS } from "../artifacts/read.js";
import { TurnlogError } from "../model/errors.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { clip } from "../model/text.js";
import { isRecalled, TOOL_ACTIONS, toolAtEnd } from "../model/tools.js";
import { ToolNames } from "../sessions/tool-names.js";
import { type Content, contentsOf, type Position, stretchOf } from "./contents.js";
import { findIn } from "./match.js";
import { type Item, messagesOf, outline, type Window } from "./outline.js";
import { cursorsFor, pageOf } from "./pages.js";
import type { ToolRequest, ToolSession } from "./types.js";

const PREVIEW_CHARS = 500;

/** Both are made of a record's `seq`, so they mean the same later, and in a fork or a copy. */
const windowId = ({ opener }: Window) => `w${opener}`;
const itemId = ({ seq }: Item) => `m${seq}`;

const headOf = (item: Item, { role }: RecordOf<"message">) => ({
  item_id: itemId(item),
  window_id: windowId(item.window),
  role,
  created_at: item.time,
});

/** Oldest first, each with its contents. The calls go by on the way, which is how a result learns its tool. */
function* opened({ source }: ToolSession, items: Item[]) {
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

function listWindows(session: ToolSession, request: ToolRequest, all: Window[]) {
  const cursors = cursorsFor(session, request);
  const described = (window: Window) => ({
    window_id: windowId(window),
    item_count: window.items.length,
    start_time: window.items[0]?.time ?? null,
    end_time: window.items.at(-1)?.time ?? null,
    current: window === all.at(-1),
    boundary: window.opener === 0 ? "session_start" : "successful_compaction",
  });
  const older = all.filter(({ opener }) => opener < Number(cursors.place ?? Infinity)).reverse();
  const [windows, next_cursor] = pageOf(
    older.map((window) => [window.opener, described(window)]),
    request,
    cursors,
  );
  return { windows, next_cursor };
}

function listItems(session: ToolSession, request: ToolRequest, all: Window[]) {
  const { window_id, limit = 20 } = request;
  const window = all.find((each) => windowId(each) === window_id);
  if (!window)
    throw new TurnlogError(
      "not_found",
      `There is no window "${clip(window_id, 40)}". list_windows gives the ids.`,
    );
  const cursors = cursorsFor(session, request);
  // One more than a page, which tells whether there is another.
  const wanted = window.items.filter(({ seq }) => seq > Number(cursors.place ?? 0)).slice(0, limit + 1);
  const previews: [number, object][] = [];
  for (const { item, head, contents } of opened(session, wanted)) {
    const [shown, rest] = stretchOf(contents, [0, 0], PREVIEW_CHARS);
    previews.push([item.seq, { ...head, contents: shown, truncated: rest !== undefined }]);
  }
  const [items, next_cursor] = pageOf(
    previews.sort(([a], [b]) => a - b),
    request,
    cursors,
  );
  return { window_id, items, next_cursor };
}

function readItem(session: ToolSession, request: ToolRequest, all: Window[]) {
  const wanted = all.flatMap(({ items }) => items).filter((item) => itemId(item) === request.item_id);
  const [found] = opened(session, wanted);
  if (!found) {
    const message = `There is no item "${clip(request.item_id, 40)}". list_items and search_contents give the ids.`;
    throw new TurnlogError("not_found", message);
  }
  const cursors = cursorsFor(session, request, found.item.stored);
  const start = (cursors.place ?? "0.0").split(".").map(Number) as Position;
  const [contents, rest] = stretchOf(found.contents, start, PAGE_CHARS);
  return { ...found.head, contents, next_cursor: rest ? cursors.at(rest.join(".")) : null };
}

/** A search would otherwise find its own query, and every earlier search's answers. */
function isEcho({ part, text }: Content): boolean {
  if (part.type !== "tool_call") return part.type === "tool_result" && isRecalled(text);
  const tool = toolAtEnd(part.name);
  // Other servers have tools such as `git_history`, with other arguments.
  if (tool === "history") return TOOL_ACTIONS.history.some((action) => text.includes(`"${action}"`));
  return tool === "notes" ? text.includes('"search_contents"') : tool !== undefined;
}

/** Arguments are JSON, where a quote or a newline is escaped. */
function matchIn(content: Content, query: string) {
  const escaped =
    content.part.type === "tool_call" && findIn(content.text, JSON.stringify(query).slice(1, -1));
  return escaped || findIn(content.text, query);
}

function search(session: ToolSession, request: ToolRequest, all: Window[]) {
  const [{ query }, { source }, cursors] = [request, session, cursorsFor(session, request)];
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

const ACTIONS: Record<string, (session: ToolSession, request: ToolRequest, all: Window[]) => object> = {
  list_windows: listWindows,
  list_items: listItems,
  read_item: readItem,
};

export const history = (session: ToolSession, request: ToolRequest): object =>
  (ACTIONS[request.action] ?? search)(session, request, outline(session.source));
