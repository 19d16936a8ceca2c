/** Keeping usage added up, so that a report reads no session's files. */

import { crc32 } from "node:zlib";
import type { Summary } from "../model/summary.js";
import { usageRows } from "../sessions/fold.js";
import { transcriptFile } from "../sessions/transcript.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { type Database, LONG_WAIT_MS } from "../storage/sqlite.js";
import { countOnce, requestKey } from "../usage/count-once.js";
import type { Sums } from "../usage/sums.js";
import { addReport, noSums, SUM_FIELDS, sumOf } from "../usage/sums.js";
import type { UsageRow } from "../usage/tally.js";
import { outdatedIds, summariesWhere } from "./summaries.js";

export const PERIOD_MS = 15 * 60 * 1000;

export const timeOf = (row: UsageRow): number => Date.parse(row.time) || 0;

export const requestsOf = (home: Home, { id, format, damaged }: Summary): UsageRow[] =>
  ifPresent(() => usageRows(home, transcriptFile(home, id, format), damaged)) ?? [];

const hashesOf = (rows: UsageRow[]) =>
  JSON.stringify(rows.flatMap((row) => (row.inherited ? [] : [crc32(requestKey(row))])));

/** An original comes before its copies, which began at the same time. */
const oldestFirst = (db: Database, ids: string[]) =>
  summariesWhere(
    db,
    "WHERE readable AND id IN (SELECT value FROM json_each(?)) ORDER BY created, summary ->> 'copyOf' IS NOT NULL, id",
    JSON.stringify(ids),
  );

/** These sessions, and those that may hold a copy of one of their requests. */
function withSharers(db: Database, ids: string[]): string[] {
  const sharers = db.column<string>(
    "id",
    `usage_sessions WHERE n IN (
       SELECT theirs.n FROM json_each(?) CROSS JOIN usage_sessions u ON u.id = value
       CROSS JOIN request_hashes ours ON ours.n = u.n CROSS JOIN request_hashes theirs ON theirs.hash = ours.hash AND theirs.n != u.n)`,
    JSON.stringify(ids),
  );
  return [...new Set([...ids, ...sharers])];
}

/** The requests that count for each of these sessions, in the store as a whole. */
export function countedRequests(home: Home, db: Database, ids: string[]): { id: string; rows: UsageRow[] }[] {
  const sessions = oldestFirst(db, withSharers(db, ids));
  const counted = countOnce(sessions.map((session) => requestsOf(home, session)));
  const wanted = new Set(ids);
  return sessions.flatMap(({ id }, index) => (wanted.has(id) ? [{ id, rows: counted[index] ?? [] }] : []));
}

/** The requests of the stored sessions that may hold copies of these. */
export function possibleCopies(home: Home, db: Database, rows: UsageRow[]): UsageRow[] {
  const holders =
    "usage_sessions WHERE n IN (SELECT n FROM json_each(?) CROSS JOIN request_hashes ON hash = value)";
  return oldestFirst(db, db.column<string>("id", holders, hashesOf(rows))).flatMap((session) =>
    requestsOf(home, session),
  );
}

function saveHashes(home: Home, db: Database, id: string): void {
  db.run("DELETE FROM request_hashes WHERE n IN (SELECT n FROM usage_sessions WHERE id = ?)", id);
  const [session] = oldestFirst(db, [id]);
  db.run(
    session
      ? "INSERT OR IGNORE INTO usage_sessions (id) VALUES (?)"
      : "DELETE FROM usage_sessions WHERE id = ?",
    id,
  );
  if (!session) return;
  const sql =
    "INSERT OR IGNORE INTO request_hashes SELECT n, value FROM usage_sessions u CROSS JOIN json_each(?) WHERE u.id = ?";
  db.run(sql, hashesOf(requestsOf(home, session)), id);
}

function saveSums(db: Database, id: string, rows: UsageRow[]): void {
  const groups = new Map<string, { period: number; model: string | null; sums: Sums }>();
  for (const row of rows) {
    const [period, model = null] = [Math.floor(timeOf(row) / PERIOD_MS), row.model];
    const key = JSON.stringify([period, model]);
    const group = groups.get(key) ?? { period, model, sums: noSums() };
    groups.set(key, group);
    addReport(group.sums, row);
  }
  const sql = `INSERT INTO usage_sums (id, period, model, ${SUM_FIELDS.join()}) VALUES (?, ?, ?, ${SUM_FIELDS.map(() => "?").join()})`;
  for (const { period, model, sums } of groups.values())
    db.run(sql, id, period, model, ...SUM_FIELDS.map((field) => sums[field]));
}

/** So many sessions' requests are held in memory at a time, with those of their sharers. */
const SESSIONS_AT_ONCE = 200;

/** A change to one session can move a shared request to or from another, so those are added up again too. */
export function refreshUsage(home: Home, db: Database): void {
  if (outdatedIds(db, "usage").length === 0) return;
  db.transaction(LONG_WAIT_MS, () => {
    const changed = outdatedIds(db, "usage");
    const before = withSharers(db, changed);
    for (const id of changed) saveHashes(home, db, id);
    const affected = [...new Set([...before, ...withSharers(db, changed)])];
    for (const id of affected) db.run("DELETE FROM usage_sums WHERE id = ?", id);
    for (let at = 0; at < affected.length; at += SESSIONS_AT_ONCE)
      for (const { id, rows } of countedRequests(home, db, affected.slice(at, at + SESSIONS_AT_ONCE)))
        saveSums(db, id, rows);
    db.run("DELETE FROM outdated WHERE part = 'usage'");
  });
}

/** Requests that were added up. Only the field that they were grouped by means anything. */
export interface Summed {
  id: string;
  time: number;
  model: string | null;
  sums: Sums;
}

export const asSummed = (id: string, rows: UsageRow[], since = 0): Summed[] =>
  rows.flatMap((row) =>
    timeOf(row) < since ? [] : [{ id, time: timeOf(row), model: row.model ?? null, sums: sumOf([row]) }],
  );

/** All requests from `since` on. Those in the period that it cuts through are read from their sessions. */
export function summedUsage(home: Home, db: Database, by: "id" | "period" | "model", since = 0): Summed[] {
  const first = Math.ceil(since / PERIOD_MS);
  const whole = db
    .column<[string, number, string | null, ...number[]]>(
      `json_array(id, period, model, ${SUM_FIELDS.join()})`,
      `(SELECT id, period, model, ${SUM_FIELDS.map((field) => `total(${field}) AS ${field}`).join()}
        FROM usage_sums WHERE period >= ? GROUP BY ${by})`,
      first,
    )
    .map(([id, period, model, ...totals]) => {
      const sums = noSums();
      for (const [index, field] of SUM_FIELDS.entries()) sums[field] = totals[index] ?? 0;
      return { id, time: period * PERIOD_MS, model, sums };
    });
  const cut =
    since % PERIOD_MS === 0 ? [] : db.column<string>("DISTINCT id", "usage_sums WHERE period = ?", first - 1);
  const part = countedRequests(home, db, cut).flatMap(({ id, rows }) => asSummed(id, rows, since));
  return [...whole, ...part.filter(({ time }) => time < first * PERIOD_MS)];
}
