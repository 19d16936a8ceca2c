/**
 * Reads opencode's database as the lines of an export. Version 1 uses `session`, `message` and `part`.
 * Version 2 copies old sessions once into its own tables, and leaves the old tables unchanged. Only the
 * tables that are needed are read, since several others contain credentials.
 */
import {
  asArray,
  asObject,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
  tryParse,
} from "../../model/json.js";
import type { Reader, SqlQuery } from "../reader.js";

const VERSION_1 = ["session", "message", "part"];
const VERSION_2 = ["session_v2", "session_message"];

function tablesIn(query: SqlQuery): (...names: string[]) => boolean {
  const present = query("SELECT name FROM main.sqlite_schema").map(({ name }) => name);
  return (...names) => names.every((name) => present.includes(name));
}

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString("base64");

function sessionLine(row: JsonObject): JsonObject {
  const { parent_id: parentID, time_created: created, time_updated: updated } = row;
  const columns = Object.entries(rest(row, "parent_id", "time_created", "time_updated") ?? {});
  // Later versions may add columns of any type. JSON has no binary type, so bytes become base64.
  const set = columns.flatMap(([name, value]) =>
    value === null ? [] : [[name, value instanceof Uint8Array ? base64(value) : value]],
  );
  return {
    info: { ...Object.fromEntries(set), parentID: parentID ?? undefined, time: { created, updated } },
  };
}

function parsed({ data }: JsonObject): JsonObject {
  const value = tryParse(String(data));
  return isObject(value) ? value : { unreadable: String(data) };
}

const rowsOf = (query: SqlQuery, table: string, sessionID: string, order: string) =>
  query(`SELECT * FROM ${table} WHERE session_id = argument(0) ORDER BY ${order}`, sessionID);

function version1Messages(query: SqlQuery, sessionID: string): JsonObject[] {
  const messages = new Map<Json | undefined, { info: JsonObject; parts: JsonObject[] }>();
  for (const row of rowsOf(query, "message", sessionID, "time_created, id"))
    messages.set(row.id, { info: { ...parsed(row), id: row.id, sessionID }, parts: [] });
  for (const row of rowsOf(query, "part", sessionID, "id"))
    messages
      .get(row.message_id)
      ?.parts.push({ ...parsed(row), id: row.id, sessionID, messageID: row.message_id });
  return [...messages.values()];
}

/** Replaces a message's references to the `blob` table with the files' bytes, as an export does. */
function putMediaBack(query: SqlQuery, message: JsonObject): void {
  const outputs = asArray(message.content).flatMap((part) => asArray(asObject(asObject(part).state).content));
  for (const file of [...asArray(message.files), ...outputs].map(asObject)) {
    const hash = /^media:([0-9a-f]{64})$/.exec(stringOf(file.uri))?.[1];
    const data: unknown = hash && query("SELECT data FROM blob WHERE hash = argument(0)", hash)[0]?.data;
    if (!(data instanceof Uint8Array)) continue;
    if (file.type === "file") file.uri = `data:${stringOf(file.mime)};base64,${base64(data)}`;
    else Object.assign(file, { data: base64(data), uri: undefined });
  }
}

function version2Messages(query: SqlQuery, sessionID: string): JsonObject[] {
  const has = tablesIn(query);
  // While a reply is streaming, its content is in `session_part` rows.
  const parts = new Map<Json | undefined, Json[]>();
  for (const row of has("session_part") ? rowsOf(query, "session_part", sessionID, "ordinal") : [])
    parts.set(row.message_id, [...(parts.get(row.message_id) ?? []), parsed(row)]);
  return rowsOf(query, "session_message", sessionID, "seq").map((row) => {
    const content = parts.get(row.id);
    const message = { ...parsed(row), id: row.id, type: row.type, ...(content && { content }) };
    if (has("blob")) putMediaBack(query, message);
    return message;
  });
}

const fieldsOf = (message: JsonObject) => asObject(message.info ?? message);
const createdAt = (message: JsonObject) => Number(asObject(fieldsOf(message).time).created);

/**
 * Merges the messages of a session that is in both version 1's tables (`older`) and version 2's (`newer`).
 * Where both have a message, version 1's is used, because turnlog may have imported it already. Messages that
 * version 1 added after the session was copied go last, but only those that are newer than the last prompt
 * made in version 2. The others are dropped.
 */
function merged(older: JsonObject[], newer: JsonObject[]): JsonObject[] {
  const olderIds = new Set(older.map((each) => fieldsOf(each).id));
  const newerIds = new Set(newer.map(({ id }) => id));
  const times = new Set(older.map(createdAt));
  // Version 2 copies a prompt's injected text to a separate `synthetic` message with the same time.
  const own = newer.filter(
    (each) => !olderIds.has(each.id) && !(each.type === "synthetic" && times.has(createdAt(each))),
  );
  const copied = older
    .map(fieldsOf)
    .findLastIndex(({ id, summary, parentID }) => newerIds.has(summary === true ? parentID : id));
  const lastPrompt = own.findLast(({ type }) => type === "user");
  const later = older
    .slice(copied + 1)
    .filter((each) => !lastPrompt || createdAt(each) > createdAt(lastPrompt));
  return [...older.slice(0, copied + 1), ...own, ...later];
}

function lines(query: SqlQuery, id: string): Json[] {
  const has = tablesIn(query);
  const [older] = has(...VERSION_1) ? query("SELECT * FROM session WHERE id = argument(0)", id) : [];
  const [newer] = has(...VERSION_2) ? query("SELECT * FROM session_v2 WHERE id = argument(0)", id) : [];
  const messages = older ? version1Messages(query, id) : [];
  if (newer) return [sessionLine(newer), ...merged(messages, version2Messages(query, id))];
  // Late 1.x releases also have a `session_message` table. Use its rows only if `message` had none.
  const others =
    messages.length === 0 && has("session_message") ? rowsOf(query, "session_message", id, "rowid") : [];
  return older ? [sessionLine(older), ...messages, ...others] : [];
}

/**
 * Returns an SQL expression whose value changes whenever a session's rows in `table` do. It sums the update
 * times, because their maximum would miss a change made after the clock was set back.
 */
const changesIn = (table: string) =>
  `(SELECT count(*) || ':' || total(time_updated % 1000000007) FROM ${table} WHERE session_id = s.id)`;

function sessions(query: SqlQuery): { first: JsonObject; version: string }[] {
  const has = tablesIn(query);
  const found = new Map<Json | undefined, { first: JsonObject; version: string }>();
  const add = ([table, ...below]: string[]) => {
    const changes = below.map(changesIn).join(" || ' ' || ");
    for (const { $changes, ...row } of query(
      `SELECT *, ${changes} AS "$changes" FROM ${table} s ORDER BY time_created`,
    )) {
      const version = [found.get(row.id)?.version ?? [], row.time_updated, $changes].flat().join(" ");
      found.set(row.id, { first: sessionLine(row), version });
    }
  };
  if (has(...VERSION_1)) add(VERSION_1);
  if (has(...VERSION_2)) add(has("session_part") ? [...VERSION_2, "session_part"] : VERSION_2);
  return [...found.values()];
}

export const database: NonNullable<Reader["database"]> = {
  tables: VERSION_1,
  newerTables: VERSION_2,
  otherTables: [
    "__drizzle_migrations",
    "data_migration",
    "migration",
    "kv",
    "event",
    "event_sequence",
    "job",
    "schedule",
    "account",
    "account_state",
    "control_account",
    "credential",
    "permission",
    "project",
    "project_directory",
    "workspace",
    "worktree",
    "instruction_blob",
    "instruction_entry",
    "instruction_state",
    "blob",
    "blob_ref",
    "todo",
    "session_context_epoch",
    "session_inbox",
    "session_input",
    "session_part",
    "session_share",
  ],
  sessions,
  lines,
};
