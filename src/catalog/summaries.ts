/** Reads sessions' summaries from the index. */

import { crc32 } from "node:zlib";
import type { Summary } from "../model/summary.js";
import type { Home } from "../storage/home.js";
import { type Database, IndexCorruptError, parseStored } from "../storage/sqlite.js";

/** Returns the summaries of the rows that `clause` selects, such as `WHERE id = ?`, in the clause's order. */
export function summariesWhere(db: Database, clause: string, ...values: (string | number)[]): Summary[] {
  const sql = `SELECT summary, crc FROM sessions s ${clause}`;
  const rows = db.all<{ summary: string; crc: number }>(sql, ...values);
  // SQLite has no checksums, and summaries decide which sessions are deleted, so verify them here.
  if (rows.some(({ summary, crc }) => crc32(String(summary)) !== crc)) throw new IndexCorruptError();
  return rows.map(({ summary }) => parseStored(summary));
}

/** Returns the summaries of these sessions, in the order of `ids`. */
export function summariesOf(db: Database, ids: string[]): Summary[] {
  const clause = "JOIN json_each(?) wanted ON wanted.value = s.id ORDER BY wanted.key";
  return summariesWhere(db, clause, JSON.stringify(ids));
}

/** Warns that a result drawn from many sessions may be incomplete, if any session is damaged. */
export function warnOfDamage(home: Home, db: Database, except: string[] = []): void {
  const damaged = db.column<string>("id", "sessions WHERE readable AND summary ->> 'damaged' > 0");
  const [first, ...others] = damaged.filter((id) => !except.includes(id));
  if (first === undefined) return;
  const which = others.length > 0 ? `Session ${first} and ${others.length} more are` : `Session ${first} is`;
  const message = `${which} damaged, so something may be missing here.`;
  home.warn({ code: "damage", message, hint: "doctor" });
}

export const readableIds = (db: Database): string[] => db.column<string>("id", "sessions WHERE readable");

/** Returns the paths of the agents' files that sessions were last imported from. */
export const sourcePaths = (db: Database): string[] =>
  db.column<string>("summary ->> 'sourcePath'", "sessions WHERE readable AND source_id IS NOT NULL");

/** Returns the sessions that fork, copy or quote another session, oldest first. */
export const derivedSessions = (db: Database): Summary[] =>
  summariesWhere(
    db,
    "WHERE summary ->> 'forkedFrom' IS NOT NULL OR summary ->> 'copyOf' IS NOT NULL OR summary ->> 'quotes' != '[]' ORDER BY created",
  );

/** Returns the sessions whose text, usage or fixes index is behind their summary row. Some may have been deleted. */
export const outdatedIds = (db: Database, part: "text" | "usage" | "fixes"): string[] =>
  db.column<string>("id", "outdated WHERE part = ?", part);

/** Returns the readable sessions, other than copies, imported from `source` below version `reader`. */
export function importedBefore(db: Database, source: string, reader: number): string[] {
  const from = "sessions WHERE source = ? AND reader < ? AND source_id IS NOT NULL AND readable";
  return db.column<string>("id", from, source, reader);
}

/** Returns the id of the session imported from an agent's session, preferring a root to its subagents. */
export function importedAs(
  db: Database,
  source: string,
  sourceId: string,
  scope?: string,
): string | undefined {
  const from = `(SELECT id FROM sessions WHERE source_id = ?1 AND source = ?2 AND (?3 IS NULL OR scope = ?3)
    ORDER BY is_root DESC, created LIMIT 1)`;
  return db.column<string>("id", from, sourceId, source, scope ?? null)[0];
}

/** Maps each agent to the oldest reader version recorded in any of its readable imported sessions. */
export function oldestReaders(db: Database): Map<string, number> {
  const rows = db.all<{ source: string; reader: number }>(
    "SELECT source, min(reader) AS reader FROM sessions WHERE source_id IS NOT NULL AND readable GROUP BY source",
  );
  return new Map(rows.map(({ source, reader }) => [source, reader]));
}

/** Returns the readable sessions of one scope or, without `scope`, of the whole store, oldest first. */
export const readableSummaries = (db: Database, scope?: string): Summary[] =>
  scope === undefined
    ? summariesWhere(db, "WHERE readable ORDER BY created, id")
    : summariesWhere(db, "WHERE scope = ? AND readable ORDER BY created, id", scope);

/** Returns the distinct working folders of the indexed sessions. */
export const allWorkdirs = (db: Database): string[] =>
  db.column<string>("workdir", "(SELECT DISTINCT workdir FROM sessions WHERE workdir IS NOT NULL)");

/** Returns every session's name and titles, newest first. */
export const allLabels = (db: Database): Pick<Summary, "id" | "name" | "title" | "agentTitle">[] =>
  db.column(
    "json_object('id', id, 'name', name, 'title', summary ->> 'title', 'agentTitle', summary ->> 'agentTitle')",
    "(SELECT * FROM sessions ORDER BY updated DESC)",
  );

/** Returns every session of every scope, even the unreadable ones. */
export const everySummary = (db: Database): Summary[] => summariesWhere(db, "ORDER BY id");

/** Returns those of `ids` that are readable and in no scope, in their order, without session `except` and its children. */
export const unscopedAmong = (db: Database, ids: string[], except = ""): string[] =>
  db.column<string>(
    "s.id",
    "json_each(?1) CROSS JOIN sessions s ON s.id = value WHERE readable AND scope IS NULL AND s.id != ?2 AND parent_id IS NOT ?2",
    JSON.stringify(ids),
    except,
  );
