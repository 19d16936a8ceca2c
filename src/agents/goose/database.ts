/** Reads Goose's database as the lines of its older file format (a header, then messages), plus usage. */
import { asArray, asObject, asString, type Json, type JsonObject } from "../../model/json.js";
import { embedded, only } from "../fields.js";
import type { Reader, SqlQuery } from "../reader.js";

const TOTALS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost"];

/** Picks a session's header fields. Other columns are left out, as they may have API keys or private data. */
export const headerOf = (row: JsonObject): JsonObject => ({
  ...only(row, "id", "name", "description", "user_set_name", "session_type", "working_dir", "created_at"),
  ...only(row, "provider_name", "parent_session_id"),
  model: asObject(embedded(row.model_config_json)).model_name,
});

/** Returns a session's total usage. The columns without `accumulated_` describe only the last request. */
export const totalOf = (row: JsonObject): JsonObject => ({
  $usage: { id: "total", ...Object.fromEntries(TOTALS.map((name) => [name, row[`accumulated_${name}`]])) },
});

const hasLedger = (query: SqlQuery) =>
  query("SELECT name FROM main.sqlite_schema WHERE name = 'usage_ledger'").length > 0;

const rowsOf = (table: string) =>
  `(SELECT count(*) || ':' || total(id) FROM ${table} WHERE session_id = s.id)`;

/** Returns a session's total usage. `usage_ledger` was added later, so it may list only a part of the total. */
function totalWithLedger(session: JsonObject, ledger: JsonObject[]): JsonObject {
  const sums = TOTALS.map((name) => {
    const listed = ledger.reduce((sum, row) => sum + Number(row[name] ?? 0), 0);
    return [`accumulated_${name}`, Math.max(listed, Number(session[`accumulated_${name}`] ?? 0))];
  });
  return totalOf(Object.fromEntries(sums));
}

/** Whether a message is the one that Goose puts after a compaction's summary, which has no mark of its own. */
function followsSummary(message: JsonObject | undefined): boolean {
  const { role, content, metadata } = asObject(message);
  const text = asString(asObject(asArray(content)[0]).text) ?? "";
  const isHidden = role === "assistant" && asObject(metadata).userVisible === false;
  return isHidden && text.slice(0, 100).includes("The previous message contains a summary");
}

export const database: Reader["database"] = {
  tables: ["sessions", "messages", "schema_version"],
  otherTables: [
    "provider_inventory_entries",
    "provider_inventory_models",
    "thread_messages",
    "threads",
    "usage_ledger",
  ],

  sessions(query) {
    const ledger = hasLedger(query) ? rowsOf("usage_ledger") : "''";
    const rows = query(
      `SELECT *, ${rowsOf("messages")} || ' ' || ${ledger} AS "$rows" FROM sessions s ORDER BY created_at`,
    );
    const began = new Map(rows.map(({ id, created_at }) => [id, created_at]));
    return rows
      .filter(({ $rows }) => !String($rows).startsWith("0:"))
      .map((row) => ({
        first: { ...headerOf(row), $parentBegan: began.get(row.parent_session_id) },
        version: JSON.stringify([row.updated_at, row.$rows, row.name, row.accumulated_total_tokens]),
      }));
  },

  lines(query, id): Json[] {
    const of = (table: string) =>
      query(`SELECT * FROM ${table} WHERE session_id = argument(0) ORDER BY id`, id);
    const [session = {}] = query("SELECT * FROM sessions WHERE id = argument(0)", id);
    const ledger = hasLedger(query) ? of("usage_ledger") : [];
    const messages = of("messages").map((row) => ({
      id: row.message_id,
      role: row.role,
      created: row.created_timestamp,
      content: embedded(row.content_json),
      metadata: embedded(row.metadata_json),
    }));
    return [
      headerOf(session),
      ...messages.map((message, index) =>
        followsSummary(messages[index + 1]) ? { ...message, $isSummary: true } : message,
      ),
      ...ledger.map(($usage) => ({ $usage })),
      totalWithLedger(session, ledger),
    ];
  },
};
