/** Keeps one row for each transcript. A file's size and time say whether its row is still true. */
import { readdirSync, statSync } from "node:fs";
import { explained, TurnlogError } from "../model/errors.js";
import type { Format } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { emptyFold, loadFold } from "../sessions/fold.js";
import { summarize } from "../sessions/summarize.js";
import { type TranscriptFile, transcriptFile } from "../sessions/transcript.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { parseTranscriptName } from "../storage/layout.js";
import { type Database, sqliteFailure } from "./sqlite.js";

const COLUMNS = `id TEXT PRIMARY KEY, stamp TEXT, name TEXT, source_id TEXT, parent_id TEXT, workdir TEXT,
  created TEXT, updated TEXT, archived INTEGER, profile TEXT, grp TEXT, source TEXT, readable INTEGER, summary TEXT`;

export const SUMMARY_SCHEMA = `
  CREATE TABLE sessions (${COLUMNS});
  CREATE INDEX session_stamps ON sessions (id, stamp)`;

/** Opening a session must not wait for a long build of the text index. */
const WAIT_MS = 50;

interface Row {
  stamp: string;
  summary: Summary;
  problem?: string;
}

function readRow(home: Home, file: TranscriptFile, stamp: string): Row | undefined {
  try {
    const fold = ifPresent(() => loadFold(home, file));
    return fold && { stamp, summary: summarize(file, fold) };
  } catch (thrown) {
    const error = explained(thrown);
    if (!(error instanceof TurnlogError)) throw error;
    // It stays in the list, since unreadable is not the same as absent. With no stamp, it is tried again each time.
    return { stamp: "", summary: { ...summarize(file, emptyFold()), damaged: 1 }, problem: error.message };
  }
}

function transcriptsIn(home: Home): Map<string, Format> {
  const found = new Map<string, Format>();
  for (const name of ifPresent(() => readdirSync(home.paths.sessions)) ?? []) {
    const file = parseTranscriptName(name);
    if (file && found.get(file.id) !== "msgpack") found.set(file.id, file.format);
  }
  return found;
}

function write(db: Database, rows: Row[], gone: Iterable<string>): void {
  for (const id of gone) db.run("DELETE FROM sessions WHERE id = ?", id);
  for (const { stamp, summary: s, problem } of rows) {
    const filters = [s.workdir, s.createdAt, s.updatedAt, Number(s.archived), s.profile, s.group, s.source];
    const values = [
      s.id,
      stamp,
      s.name,
      s.sourceId,
      s.parentId,
      ...filters,
      Number(!problem),
      JSON.stringify(s),
    ];
    db.run(`INSERT OR REPLACE INTO sessions VALUES (${values.map(() => "?").join()})`, ...values);
  }
}

/** Gives a message for each transcript that cannot be read. */
export function refreshSummaries(home: Home, db: Database): string[] {
  db.exec("DROP TABLE IF EXISTS temp.sessions");
  const known = new Map(db.column<[string, string]>("json_array(id, stamp)", "sessions"));
  const rows: Row[] = [];
  for (const [id, format] of transcriptsIn(home)) {
    const stats = statSync(home.paths.transcript(id, format), { throwIfNoEntry: false });
    if (!stats?.isFile()) continue;
    const stamp = `${format[0]}${stats.size}@${stats.mtimeMs}`;
    if (known.get(id) !== stamp) {
      const row = readRow(home, transcriptFile(home, id, format), stamp);
      if (!row) continue;
      rows.push(row);
    }
    known.delete(id);
  }
  if (rows.length === 0 && known.size === 0) return [];
  try {
    db.transaction(WAIT_MS, () => write(db, rows, known.keys()));
  } catch (error) {
    if (sqliteFailure(error) !== "busy") throw error;
    // A temporary table hides the one of the same name, so the queries that follow need not know.
    db.exec(`CREATE TEMP TABLE sessions (${COLUMNS}); INSERT INTO temp.sessions SELECT * FROM main.sessions`);
    write(db, rows, known.keys());
  }
  return rows.flatMap((row) => row.problem ?? []);
}

/** The summaries of the rows that `clause` picks, such as `WHERE id = ?`, in its order. */
export function summariesWhere(db: Database, clause: string, ...values: (string | number)[]): Summary[] {
  const rows = db.all<{ summary: string }>(`SELECT summary FROM sessions s ${clause}`, ...values);
  return rows.map((row) => JSON.parse(row.summary));
}

/** In the order of `ids`. */
export const summariesOf = (db: Database, ids: string[]): Summary[] =>
  summariesWhere(
    db,
    "JOIN json_each(?) wanted ON wanted.value = s.id ORDER BY wanted.key",
    JSON.stringify(ids),
  );
