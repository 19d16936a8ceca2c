/** Agents' databases, built from rows that are written down as JSON: `{table: [row]}`. */
import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

export const sampleRows = (source) =>
  JSON.parse(readFileSync(new URL(`../../testdata/databases/${source}.json`, import.meta.url), "utf8"));

// A prepared statement would keep the database open after `close`.
function literal(value) {
  if (value === null || value === undefined) return "NULL";
  if (Buffer.isBuffer(value)) return `x'${value.toString("hex")}'`;
  if (typeof value === "number") return String(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return `CAST(x'${Buffer.from(text).toString("hex")}' AS TEXT)`;
}

/** It is left open, as a running agent has it. An object in a row is stored as its JSON. */
export function buildDatabase(path, tables, columnsFrom = tables) {
  mkdirSync(dirname(path), { recursive: true });
  const db = new DatabaseSync(path);
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
  const columnsOf = (table) => Object.keys(columnsFrom[table][0]);
  const put = (table, row) =>
    db.exec(`INSERT INTO ${table} VALUES (${columnsOf(table).map((name) => literal(row?.[name]))})`);
  for (const table of Object.keys(columnsFrom)) {
    const columns = columnsOf(table).map((name) =>
      name === "key" ? "key TEXT UNIQUE ON CONFLICT REPLACE" : name,
    );
    db.exec(`CREATE TABLE ${table} (${columns})`);
    for (const row of Array.isArray(tables?.[table]) ? tables[table] : []) put(table, row);
  }
  return { put, exec: (sql) => db.exec(sql), close: () => db.close() };
}
