/** Keeping the full-text index up with the transcripts. */
import type { Summary } from "../model/summary.js";
import { type Bookmark, bookmark, stillHolds } from "../sessions/bookmark.js";
import { items } from "../sessions/transcript.js";
import { FileView } from "../storage/file-view.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { labelOf, searchable } from "./searchable.js";
import { type Database, LONG_WAIT_MS } from "./sqlite.js";
import { summariesWhere } from "./summaries.js";
import { LABEL } from "./text-schema.js";
import { fold, furtherWords } from "./words.js";

/** Committing this often keeps the journal small, and keeps what was done if the build is interrupted. */
const COMMIT_MS = 3000;

const STALE =
  "sessions s LEFT JOIN indexed i ON i.id = s.id AND i.stamp = s.stamp WHERE i.id IS NULL AND s.stamp != ''";

interface Indexed {
  n: number;
  stamp: string | null;
  label: string | null;
  bookmark: string | null;
  first: number | null;
  last: number | null;
}

type Rows = ReturnType<typeof newRows>;

/**
 * The rows that one transaction adds. Where they came from is recorded only at its end: any statement that
 * writes several rows makes FTS5 put out the words that it has gathered, as one more segment to merge.
 */
function newRows(db: Database) {
  const first = (db.column<number | null>("last", "(SELECT max(row) AS last FROM places)")[0] ?? 0) + 1;
  const places: [n: number, at: number][] = [];
  return {
    next: () => first + places.length,
    add(n: number, at: number, { tool = "", talk = "", label = "" }): void {
      // SQLite would stop reading at a NUL.
      const [bulk = "", ...others] = [tool, talk, label].map(
        (text) => text && fold(text).replaceAll("\0", " "),
      );
      const sql = "INSERT INTO text (rowid, tool, talk, label) VALUES (CAST(? AS INTEGER), ?, ?, ?)";
      db.run(sql, first + places.length, bulk + furtherWords([bulk, ...others]), ...others);
      places.push([n, at]);
    },
    finish: () =>
      db.run(
        "INSERT INTO places SELECT ? + key, value ->> 0, value ->> 1 FROM json_each(?)",
        first,
        JSON.stringify(places),
      ),
  };
}

function forget(db: Database, n: number, upTo = Number.MAX_SAFE_INTEGER): void {
  const rows = `SELECT row FROM indexed i CROSS JOIN places p
    WHERE i.n = ? AND row BETWEEN first AND last AND p.n = i.n AND at <= ?`;
  for (const table of ["text", "places"]) db.run(`DELETE FROM ${table} WHERE rowid IN (${rows})`, n, upTo);
}

function indexSession(home: Home, db: Database, rows: Rows, session: Summary, stamp: string): void {
  db.run("INSERT OR IGNORE INTO indexed (id) VALUES (?)", session.id);
  const [known] = db.all<Indexed>("SELECT * FROM indexed WHERE id = ?", session.id);
  if (!known || known.stamp === stamp) return;
  const view = ifPresent(() => new FileView(home.paths.transcript(session.id, session.format)));
  if (!view) return;
  try {
    const mark: Bookmark | undefined = known.bookmark ? JSON.parse(known.bookmark) : undefined;
    let offset = mark && stillHolds(mark, view) ? mark.offset : 0;
    const [label, from] = [labelOf(session).toWellFormed(), rows.next()];
    if (offset === 0 || label !== known.label) {
      if (mark) forget(db, known.n, offset === 0 ? undefined : LABEL);
      rows.add(known.n, LABEL, { label });
    }
    for (const item of items(view, session.format, offset)) {
      if (item.kind === "torn") break;
      offset = item.end;
      const text = item.kind === "record" && searchable(home, item.record);
      if (text && (text.talk || text.tool)) rows.add(known.n, item.offset, text);
    }
    const place = JSON.stringify(bookmark(view, offset));
    // The numbers of rows that were deleted may be given again.
    const span = [Math.min(known.first ?? from, from), Math.max(known.last ?? 0, rows.next() - 1)];
    const sql = "UPDATE indexed SET stamp = ?, label = ?, bookmark = ?, first = ?, last = ? WHERE n = ?";
    db.run(sql, stamp, label, place, ...span, known.n);
  } finally {
    view.close();
  }
}

/** Takes out the sessions that are gone. Gives whether there were any. */
function forgetDeleted(db: Database): boolean {
  const gone = () => db.column<number>("n", "indexed WHERE id NOT IN (SELECT id FROM sessions)");
  if (gone().length === 0) return false;
  db.transaction(LONG_WAIT_MS, () => {
    for (const n of gone()) {
      forget(db, n);
      db.run("DELETE FROM indexed WHERE n = ?", n);
    }
  });
  return true;
}

type OnProgress = (done: number, total: number) => void;

/** Brings these sessions' text up to their summaries. */
export function indexText(home: Home, db: Database, ids: string[], onProgress?: OnProgress): void {
  for (let done = 0; done < ids.length; ) {
    db.transaction(LONG_WAIT_MS, () => {
      const rows = newRows(db);
      for (const until = Date.now() + COMMIT_MS; done < ids.length && Date.now() < until; ) {
        const id = ids[done++] ?? "";
        const [session] = summariesWhere(db, "WHERE id = ?", id);
        const [stamp] = db.column<string>("stamp", "sessions WHERE id = ?", id);
        if (session && stamp) indexSession(home, db, rows, session, stamp);
        onProgress?.(done, ids.length);
      }
      rows.finish();
    });
  }
}

export function refreshText(home: Home, db: Database, onProgress?: OnProgress): void {
  if (db.all("SELECT 1 FROM census WHERE searchable").length > 0) return;
  forgetDeleted(db);
  indexText(home, db, db.column<string>("s.id", STALE), onProgress);
  db.transaction(LONG_WAIT_MS, () =>
    db.exec(`UPDATE census SET searchable = NOT EXISTS (SELECT 1 FROM ${STALE}); PRAGMA incremental_vacuum`),
  );
}

/** A deleted row's words stay until their segment is merged, and then in free pages. Gives whether none is left. */
export function purgeDeleted(db: Database): boolean {
  if (forgetDeleted(db))
    db.transaction(LONG_WAIT_MS, () => db.exec("INSERT INTO text (text) VALUES ('optimize')"));
  db.exec("PRAGMA temp_store = FILE; VACUUM");
  // How many old pages are still in the journal. An index in memory, which stands in for a failed one, gives -1.
  return db.all<{ log: number }>("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.log === 0;
}

/** Has a session's text read again, as when a blob that it lacked has arrived. */
export function invalidateText(db: Database, id: string): void {
  db.transaction(LONG_WAIT_MS, () => {
    for (const n of db.column<number>("n", "indexed WHERE id = ?", id)) forget(db, n);
    db.run("DELETE FROM indexed WHERE id = ?", id);
    db.exec("UPDATE census SET searchable = 0");
  });
}
