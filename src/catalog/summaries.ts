/** Keeps one row for each transcript. A file's size and time say whether its row is still true. */
import { basename } from "node:path";
import { crc32 } from "node:zlib";
import { explained, TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { emptyFold, loadFold } from "../sessions/fold.js";
import { summarize } from "../sessions/summarize.js";
import { findTranscript, type TranscriptFile, transcriptFile } from "../sessions/transcript.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { type Census, censusOf, isSameCensus, takeCensus, transcriptsOf, unlikeAnyOther } from "./census.js";
import { type Database, IndexCorruptError, LONG_WAIT_MS, sqliteFailure } from "./sqlite.js";

const COLUMNS = `id TEXT PRIMARY KEY, stamp TEXT, name TEXT, source_id TEXT, parent_id TEXT, workdir TEXT,
  created TEXT, updated TEXT, archived INTEGER, profile TEXT, grp TEXT, source TEXT, readable INTEGER,
  crc INTEGER, summary TEXT`;

/** One row. `searchable` says that the text index has caught up with it too. */
const CENSUS_COLUMNS = "one INTEGER PRIMARY KEY, folder REAL, files TEXT, stamps BLOB, searchable INTEGER";

export const SUMMARY_SCHEMA = `
  CREATE TABLE census (${CENSUS_COLUMNS});
  CREATE TABLE sessions (${COLUMNS});
  CREATE INDEX session_stamps ON sessions (id, stamp);
  CREATE INDEX session_damage ON sessions (id) WHERE readable AND summary ->> 'damaged' > 0;
  CREATE INDEX session_children ON sessions (parent_id);
  CREATE INDEX session_order ON sessions (updated, id, archived, parent_id, workdir, created)`;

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

function write(db: Database, rows: Row[], gone: Iterable<string>): void {
  for (const id of gone) db.run("DELETE FROM sessions WHERE id = ?", id);
  for (const { stamp, summary: s, problem } of rows) {
    const filters = [s.workdir, s.createdAt, s.updatedAt, Number(s.archived), s.profile, s.group, s.source];
    const json = JSON.stringify(s);
    const values = [
      s.id,
      stamp,
      s.name,
      s.sourceId,
      s.parentId,
      ...filters,
      Number(!problem),
      crc32(json),
      json,
    ];
    db.run(`INSERT OR REPLACE INTO sessions VALUES (${values.map(() => "?").join()})`, ...values);
  }
}

function saveCensus(db: Database, { folder, files, stamps }: Census): void {
  db.run("INSERT OR REPLACE INTO census VALUES (1, ?, ?, ?, 0)", folder, files, stamps);
}

/** Writes these sessions' rows, at no cost for the others. The next refresh still compares them all. */
export function addSummaries(home: Home, db: Database, ids: string[]): void {
  const files = ids.flatMap((id) => findTranscript(home, id) ?? []).map(({ path }) => basename(path));
  const rows = transcriptsOf(censusOf(home, files.join("/"))).flatMap(
    ({ id, format, stamp }) => readRow(home, transcriptFile(home, id, format), stamp) ?? [],
  );
  db.transaction(LONG_WAIT_MS, () => {
    write(db, rows, []);
    saveCensus(db, unlikeAnyOther());
  });
}

/** Gives a message for each transcript that cannot be read. */
export function refreshSummaries(home: Home, db: Database): string[] {
  db.exec("DROP TABLE IF EXISTS temp.sessions; DROP TABLE IF EXISTS temp.census");
  const [last] = db.all<Census>("SELECT folder, files, stamps FROM census");
  const census = takeCensus(home, last);
  if (last && isSameCensus(census, last)) return [];

  const known = new Map(db.column<[string, string]>("json_array(id, stamp)", "sessions"));
  const rows: Row[] = [];
  for (const { id, format, stamp } of transcriptsOf(census)) {
    if (known.get(id) !== stamp) {
      const row = readRow(home, transcriptFile(home, id, format), stamp);
      if (!row) continue;
      rows.push(row);
    }
    known.delete(id);
  }
  const problems = rows.flatMap((row) => row.problem ?? []);
  const save = () => {
    write(db, rows, known.keys());
    // The census vouches for every row. Another process may have written an older view of one meanwhile.
    const [now] = db.all<Census>("SELECT folder, files, stamps FROM census");
    const undisturbed = now && last ? isSameCensus(now, last) : now === last;
    saveCensus(db, undisturbed && problems.length === 0 ? census : unlikeAnyOther());
  };
  try {
    db.transaction(WAIT_MS, save);
  } catch (error) {
    if (sqliteFailure(error) !== "busy") throw error;
    // A temporary table hides the one of the same name, so the queries that follow need not know.
    db.exec(`CREATE TEMP TABLE sessions (${COLUMNS}); CREATE TEMP TABLE census (${CENSUS_COLUMNS});
      INSERT INTO temp.sessions SELECT * FROM main.sessions`);
    save();
  }
  return problems;
}

/** The summaries of the rows that `clause` picks, such as `WHERE id = ?`, in its order. */
export function summariesWhere(db: Database, clause: string, ...values: (string | number)[]): Summary[] {
  const rows = db.all<{ summary: string; crc: number }>(
    `SELECT summary, crc FROM sessions s ${clause}`,
    ...values,
  );
  // SQLite has no checksums, and a summary decides what is deleted.
  if (rows.some(({ summary, crc }) => crc32(String(summary)) !== crc)) throw new IndexCorruptError();
  return rows.map(({ summary }) => JSON.parse(summary));
}

/** In the order of `ids`. */
export const summariesOf = (db: Database, ids: string[]): Summary[] =>
  summariesWhere(
    db,
    "JOIN json_each(?) wanted ON wanted.value = s.id ORDER BY wanted.key",
    JSON.stringify(ids),
  );

/** An answer that is drawn from many sessions may lack what was in the damaged part of one. */
export function warnOfDamage(home: Home, db: Database, except: string[] = []): void {
  const damaged = db.column<string>("id", "sessions WHERE readable AND summary ->> 'damaged' > 0");
  const [first, ...others] = damaged.filter((id) => !except.includes(id));
  if (first === undefined) return;
  const which = others.length > 0 ? `Session ${first} and ${others.length} more are` : `Session ${first} is`;
  home.warn({
    code: "damage",
    message: `${which} damaged, so something may be missing here. See: turnlog --doctor`,
  });
}
