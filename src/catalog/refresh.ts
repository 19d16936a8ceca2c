/** Keeping one row for each transcript, at a cost that follows what has changed. sessions/changes.ts has the protocol. */

import { crc32 } from "node:zlib";
import { expectedError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { folderStamp, markedSessions, unmark } from "../sessions/changes.js";
import { allTranscripts, stampedTranscript } from "../sessions/files.js";
import { emptyFold, loadFold } from "../sessions/fold.js";
import { summarize } from "../sessions/summarize.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { type Database, LONG_WAIT_MS, sqliteFailure } from "../storage/sqlite.js";
import { SUMMARY_TABLES } from "./schema.js";

/** How many transcripts each operation checks unasked, for edits that left no mark. It covers a small store whole. */
const SAMPLE = 128;
const SAMPLED_ROWS = `(SELECT id, stamp FROM sessions ORDER BY id LIMIT ${SAMPLE} OFFSET CAST(? AS INTEGER))`;

export interface Refresh {
  /**
   * Which unmarked transcripts to compare with their rows: a sample, all in the folder, those with these ids, or
   * all that have a row. `stamps` spares a second look at those that the caller has just looked at.
   */
  check: "sample" | "all" | string[] | { stamps: ReadonlyMap<string, string> };
  /** How long to wait for another process that is writing the index. */
  waitMs: number;
  /** Whether this is the store's own index. Only that one may take marks away. */
  clearsMarks: boolean;
}

interface Row {
  id: string;
  /** Both are missing for a transcript that is gone. */
  stamp?: string;
  summary?: Summary;
  /** The version of the reader that imported it. */
  reader?: number;
  problem?: string;
}

function readRow(home: Home, id: string): Row {
  const file = stampedTranscript(home, id);
  if (!file) return { id };
  // The store may be copied or moved, so no row holds a path.
  const unplaced = { ...file, path: null };
  try {
    const fold = ifPresent(() => loadFold(home, file));
    return fold
      ? { id, stamp: file.stamp, summary: summarize(unplaced, fold), reader: fold.state.reader }
      : { id };
  } catch (thrown) {
    const error = expectedError(thrown);
    // It stays in the list, since unreadable is not the same as absent. It is tried again each time.
    return {
      id,
      stamp: "",
      summary: { ...summarize(unplaced, emptyFold()), damaged: 1 },
      problem: error.message,
    };
  }
}

export function writeRow(db: Database, { id, stamp = "", summary: s, reader = 0, problem }: Row): void {
  db.run("DELETE FROM sessions WHERE id = ?", id);
  db.run("DELETE FROM used WHERE id = ?", id);
  if (s) {
    const json = JSON.stringify(s);
    const isRoot = db.all("SELECT 1 FROM sessions WHERE id = ?", s.parentId).length === 0;
    const isBlank = s.sourceId !== null && s.messages === 0 && s.title === null;
    const values = [
      id,
      stamp,
      s.name,
      s.sourceId,
      s.parentId,
      Number(isRoot),
      s.workdir,
      s.createdAt,
      isBlank ? "" : s.updatedAt,
      Number(s.archived),
      s.profile,
      s.group,
      s.source,
      reader,
      Number(!problem),
      s.scope,
      crc32(json),
      json,
    ];
    db.run(`INSERT INTO sessions VALUES (${values.map(() => "?").join()})`, ...values);
    for (const [kind, names] of Object.entries({ model: s.models, branch: s.branches }))
      for (const name of names) db.run("INSERT OR IGNORE INTO used VALUES (?, ?, ?)", id, kind, name);
  }
  db.run("UPDATE sessions SET is_root = ? WHERE parent_id = ?", Number(!s), id);
  db.run("INSERT OR IGNORE INTO outdated VALUES ('text', ?1), ('usage', ?1)", id);
}

const stampOnDisk = (home: Home, id: string) => stampedTranscript(home, id)?.stamp;

/** Those of `ids` whose transcript is not as their row has it. */
export function staleAmong(home: Home, db: Database, ids: string[]): string[] {
  if (ids.length === 0) return [];
  const from = "json_each(?) CROSS JOIN sessions s ON s.id = value";
  const known = new Map(db.column<[string, string]>("json_array(s.id, stamp)", from, JSON.stringify(ids)));
  return ids.filter((id) => stampOnDisk(home, id) !== known.get(id));
}

/** Call it in a transaction. A file that has changed since it was read is read again: another process may have saved a newer row. */
function writeRows(home: Home, db: Database, rows: Row[]): void {
  for (const row of rows)
    writeRow(db, row.problem || stampOnDisk(home, row.id) === row.stamp ? row : readRow(home, row.id));
}

/** Brings these rows up to date, and looks at no others. */
export function refreshSessions(home: Home, db: Database, ids: string[]): void {
  const rows = staleAmong(home, db, ids).map((id) => readRow(home, id));
  db.transaction(LONG_WAIT_MS, () => writeRows(home, db, rows));
}

/** The sessions that are only in the folder or only in the index. With `all`, those that are in both too. */
function comeOrGone(home: Home, db: Database, all: boolean): string[] {
  const known = new Map(db.column<[string, string]>("json_array(id, substr(stamp, 1, 1))", "sessions"));
  const listed = allTranscripts(home).filter(
    ({ id, format }) => all || known.get(id) !== format[0] || !known.delete(id),
  );
  return [...listed.map(({ id }) => id), ...known.keys()];
}

function unmarkedSuspects(home: Home, db: Database, check: Refresh["check"]): string[] {
  if (check === "all") return [];
  if (Array.isArray(check)) return check;
  const [rows, taken] =
    check === "sample"
      ? [db.column<[string, string]>("json_array(id, stamp)", SAMPLED_ROWS, sampleStart(db))]
      : [db.column<[string, string]>("json_array(id, stamp)", "sessions"), check.stamps];
  return rows.filter(([id, stamp]) => (taken?.get(id) ?? stampOnDisk(home, id)) !== stamp).map(([id]) => id);
}

/** The range is wider than the table, or its first and last rows would hardly ever be checked. */
function sampleStart(db: Database): number {
  const [count = 0] = db.column<number>("n", "(SELECT count(*) AS n FROM sessions)");
  return Math.max(0, Math.min(count - SAMPLE, Math.floor(Math.random() * (count + SAMPLE)) - SAMPLE));
}

/** Temporary tables hide those of the same name, so the queries that follow need not know that nothing was saved. */
function shadowTables(db: Database): void {
  for (const [name, columns] of Object.entries(SUMMARY_TABLES))
    db.exec(`CREATE TEMP TABLE ${name} (${columns}); INSERT INTO temp.${name} SELECT * FROM main.${name}`);
}

/** Gives a message for each transcript that cannot be read. */
export function refreshSummaries(
  home: Home,
  db: Database,
  { check, waitMs, clearsMarks }: Refresh,
): string[] {
  for (const name of Object.keys(SUMMARY_TABLES)) db.exec(`DROP TABLE IF EXISTS temp.${name}`);
  // The stamp is taken before the folder is listed, so that a later change cannot hide behind it.
  const folder = folderStamp(home);
  const marked = markedSessions(home);
  const folderChanged = folder !== db.column<string>("stamp", "folder")[0];
  const suspects = new Set([
    ...marked,
    ...db.column<string>("id", "sessions WHERE NOT readable"),
    ...(folderChanged || check === "all" ? comeOrGone(home, db, check === "all") : []),
    ...unmarkedSuspects(home, db, check),
  ]);
  const rows = staleAmong(home, db, [...suspects]).map((id) => readRow(home, id));
  const problems = rows.flatMap((row) => row.problem ?? []);
  const save = () => {
    writeRows(home, db, rows);
    if (folder !== null) db.run("INSERT OR REPLACE INTO folder VALUES (1, ?)", folder);
  };
  try {
    if (rows.length > 0 || (folderChanged && folder !== null)) db.transaction(waitMs, save);
  } catch (error) {
    const failure = sqliteFailure(error);
    if (failure !== "busy" && failure !== "read-only") throw error;
    if (rows.length > 0) {
      shadowTables(db);
      save();
    }
    return problems;
  }
  for (const id of clearsMarks ? marked : []) unmark(home, id, () => staleAmong(home, db, [id]).length === 0);
  return problems;
}
