/** Reads OpenClaw, which is built on the pi agent and writes pi's format. */
import { Decompress } from "fzstd";
import { messageOf, TurnlogError } from "../../model/errors.js";
import { asObject, asString, type Json, type JsonObject } from "../../model/json.js";
import { MAX_RECORD_BYTES } from "../../model/limits.js";
import { embedded } from "../fields.js";
import { reader as pi } from "../pi/reader.js";
import type { Reader, SourceFile, SqlQuery } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";

const SCHEDULED = /^(?:\[cron:|\[OpenClaw heartbeat|Read HEARTBEAT\.md)/;
/** Matches the chat metadata and timestamp that OpenClaw puts before the typed text. */
const ENVELOPE =
  /^(?:[^\n]{1,80} \(untrusted[^\n]{0,80}\):\n```json\n[^`]*```\s*){0,8}(?:\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d [^\]\n]{1,30}\] )?/;

// OpenClaw's database has one transcript line per row. Some tables contain logins, and are not read.

/** Returns an event's JSON text, decompressing it if needed. Newer versions compress long events. */
function textOfEvent({ session_id, seq, event_json, event_zstd }: JsonObject): Json {
  if (!(event_zstd instanceof Uint8Array)) return event_json ?? null;
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  try {
    new Decompress((piece) => {
      bytes += piece.length;
      if (bytes > MAX_RECORD_BYTES) throw new RangeError("it is too large");
      pieces.push(piece);
    }).push(event_zstd, true);
  } catch (cause) {
    const message = `Event ${seq} of OpenClaw's session ${session_id} cannot be unpacked (${messageOf(cause)}).`;
    throw new TurnlogError("bad_input", message, { cause });
  }
  return Buffer.concat(pieces).toString();
}

/**
 * Maps each subagent to its parent's id. OpenClaw names the parent by a key that successive sessions reuse,
 * so the parent is the last session with that key to start before the subagent.
 */
function parentsIn(query: SqlQuery): Map<Json | undefined, Json | undefined> {
  if (query("SELECT name FROM pragma_table_info('session_windows') WHERE name = 'spawned_by'").length === 0)
    return new Map();
  const rows = query(`SELECT session_id, (
      SELECT p.session_id FROM session_windows p WHERE p.session_key = c.spawned_by AND p.created_at <= c.created_at
      ORDER BY p.created_at DESC LIMIT 1) AS parent
    FROM session_windows c WHERE spawned_by IS NOT NULL`);
  return new Map(rows.map(({ session_id, parent }) => [session_id, parent]));
}

const database: Reader["database"] = {
  tables: ["transcript_events"],
  sessions(query) {
    const parents = parentsIn(query);
    return query(`SELECT s.*,
        (SELECT event_json FROM transcript_events WHERE session_id = s.id AND seq = s.first) AS header,
        (SELECT created_at FROM transcript_events WHERE session_id = s.id AND seq = s.last) AS changed
      FROM (SELECT session_id AS id, count(*) AS events, min(seq) AS first, max(seq) AS last
        FROM transcript_events GROUP BY session_id) s`).map(({ id, header, events, last, changed }) => ({
      first: { ...asObject(embedded(header)), type: "session", id, $parent: parents.get(id) },
      version: `${events} ${last} ${changed}`,
    }));
  },
  lines: (query, id) =>
    query("SELECT * FROM transcript_events WHERE session_id = argument(0) ORDER BY seq", id).map(
      (row) => embedded(textOfEvent(row)) ?? null,
    ),
};

const isOpenClawEntry = ({ type, customType }: JsonObject) =>
  type === "custom" && /^(?:openclaw[:.]|model-snapshot$)/.test(asString(customType) ?? "");

/** Looks up a subagent's parent id in `sessions.json`, which lists sessions by key. */
function parentOf(id: string, file: SourceFile): string | undefined {
  const index = asObject(file.values("sessions.json")[0]);
  const entries = Object.values(index).map(asObject);
  const key = asString(entries.find(({ sessionId }) => sessionId === id)?.spawnedBy);
  return key && asString(asObject(index[key]).sessionId);
}

export const reader: Reader = {
  ...pi,
  source: "openclaw",
  mistakenFor: ["pi"],
  keepsBeside: /\/sessions\.json$/,
  database,

  recognizes: (line) => (isOpenClawEntry(line) ? 2 : (pi.recognizes?.(line) ?? 0)),

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const { sourceId, forkKey, workdir, createdAt } = pi.identify(lines, file, opening);
    return {
      sourceId,
      forkKey,
      workdir,
      createdAt,
      parentKey: asString(first.$parent) ?? parentOf(sourceId, file),
    };
  },

  read(...args) {
    const entries = [pi.read(...args)].flat();
    for (const { draft } of entries) {
      if (draft.type !== "message" || draft.role !== "user" || draft.voice) continue;
      markTyped(draft, (text) =>
        SCHEDULED.test(text) ? undefined : typedPrompt(text.replace(ENVELOPE, "")),
      );
    }
    return entries;
  },
};
