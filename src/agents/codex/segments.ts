/** Codex may split a session into several files (segments). Each names its predecessor in `history_base`. */
import { asNumber, asObject, asString, type Json, type JsonObject, rest } from "../../model/json.js";
import { isoTime, type SegmentContract, type SegmentHeader } from "../reader.js";

/** A field that turnlog adds to a header: how many lines were copied from the session that was forked. */
export const COPIED = "turnlog_copied_lines";

/**
 * The field in which turnlog hides a mid-file header, inside an empty event. A real header there would cut
 * the history short, because Codex reads a file only back to its last header.
 */
const WRAPPED = "turnlog_session_meta";

export function unwrapped(line: JsonObject): JsonObject {
  return WRAPPED in line ? { ...rest(line, WRAPPED), type: "session_meta", payload: line[WRAPPED] } : line;
}

const ordinalOf = (line: Json | undefined) => asNumber(asObject(line).ordinal);
const timeOf = (line: Json) => isoTime(asObject(line).timestamp);

function headerOf(given: Json | undefined): SegmentHeader | undefined {
  const line = unwrapped(asObject(given));
  if (line.type !== "session_meta") return undefined;
  const meta = asObject(line.payload);
  const sourceId = asString(meta.id);
  const ordinal = ordinalOf(line);
  // A header that is merely repeated later in a file starts no segment: its ordinal differs from `start`.
  const base = asObject(meta.history_base);
  const start = asNumber(base.end_ordinal_exclusive) ?? 0;
  if (sourceId === undefined || ordinal !== start || COPIED in meta) return undefined;
  const forked = asString(meta.forked_from_id);
  const lines = Math.min(ordinal, asNumber(meta.forked_from_ordinal_exclusive) ?? ordinal);
  const origin = forked !== undefined && lines > 0 ? { sourceId: forked, lines } : undefined;
  return { line, sourceId, time: timeOf(line) ?? "", ordinal, base: asString(base.thread_id), origin };
}

export const segments: SegmentContract = {
  ordinalOf,
  timeOf,
  headerOf,

  folders({ folder, path }) {
    const here = { folder: ".", depth: 0 };
    if (folder === "archived_sessions") return [here, { folder: "../sessions", depth: 3 }];
    if (!/\d{4}[/\\]\d\d[/\\]\d\d[/\\][^/\\]+$/.test(path)) return [here];
    return [
      { folder: "../../..", depth: 3 },
      { folder: "../../../../archived_sessions", depth: 0 },
    ];
  },

  fileId(name, sourceId) {
    const at = name.startsWith("rollout-") ? name.indexOf(`-${sourceId}`) : -1;
    const end =
      at < 0 ? null : /^(?:_([\w-]+))?\.jsonl(?:\.zst)?$/.exec(name.slice(at + 1 + sourceId.length));
    return end ? (end[1] ?? sourceId) : undefined;
  },

  inner: ({ line }) => ({
    ...line,
    type: "event_msg",
    payload: { type: "token_count", info: null, rate_limits: null },
    [WRAPPED]: line.payload,
  }),

  standalone({ line, origin }) {
    const meta = rest(asObject(line.payload), "history_base");
    return { ...line, ordinal: 0, payload: { ...meta, [COPIED]: origin?.lines ?? 0 } };
  },
};
