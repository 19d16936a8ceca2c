/**
 * Indexes which checkpoints and which sessions touched each file, incrementally and only on demand. Paths and
 * blob hashes are stored as checksums. These can collide, so callers must check each record that they find.
 */
import { crc32 } from "node:zlib";
import type { LedgerRecord } from "../files/entries.js";
import type { Summary } from "../model/summary.js";
import { hasRecordHead } from "../model/validate.js";
import { type Bookmark, bookmark, isBookmarkValid } from "../sessions/bookmark.js";
import type { FileView } from "../storage/file-view.js";
import { framed } from "../storage/framed.js";
import { type Database, LONG_WAIT_MS, parseStored } from "../storage/sqlite.js";
import { summariesOf } from "./summaries.js";

/** The key under which a ledger's damaged bytes are listed. No checksum is negative. */
const DAMAGED = -1;
const ROWS_AT_ONCE = 20_000;

/** Indexes what is new in a workspace's ledger (checkpoint log), and returns its `n` in `ledger_files`. */
export function indexLedger(db: Database, workspace: string, view: FileView): number {
  const saved = () =>
    db.all<{ n: number; bookmark: string }>("SELECT * FROM file_ledgers WHERE workspace = ?", workspace)[0];
  const readUpTo = (row: ReturnType<typeof saved>) => {
    const mark: Bookmark | undefined = row && parseStored(row.bookmark);
    return mark && isBookmarkValid(mark, view) ? mark.offset : 0;
  };
  const known = saved();
  if (known && readUpTo(known) === view.size) return known.n;
  return db.transaction(LONG_WAIT_MS, () => {
    let offset = readUpTo(saved());
    db.run("INSERT OR IGNORE INTO file_ledgers (workspace, bookmark) VALUES (?, 'null')", workspace);
    const n = saved()?.n ?? 0;
    if (offset === 0) db.run("DELETE FROM ledger_files WHERE n = ?", n);
    const rows: [key: number, offset: number][] = [];
    const save = () =>
      db.run(
        "INSERT OR IGNORE INTO ledger_files SELECT ?, value ->> 0, value ->> 1 FROM json_each(?)",
        n,
        JSON.stringify(rows.splice(0)),
      );
    for (const item of framed.read(view, offset, view.size)) {
      if (item.kind === "torn") break;
      const record = item.kind === "record" && hasRecordHead(item.record) && (item.record as LedgerRecord);
      if (!record) rows.push([DAMAGED, item.offset]);
      else if (record.type === "checkpoint")
        for (const { path, after } of record.files) {
          rows.push([crc32(path), item.offset]);
          if (after.kind === "file") rows.push([crc32(after.blob), item.offset]);
        }
      if (rows.length >= ROWS_AT_ONCE) save();
      offset = item.end;
    }
    save();
    db.run("UPDATE file_ledgers SET bookmark = ? WHERE n = ?", JSON.stringify(bookmark(view, offset)), n);
    return n;
  });
}

const offsetsUnder = (db: Database, ledger: number, key: number) =>
  db.column<number>("at", "ledger_files WHERE n = ? AND key = ?", ledger, key);

/** Returns the offsets of the checkpoints that may have changed a path, or written a blob to a file. */
export const checkpointOffsets = (db: Database, ledger: number, pathOrBlob: string): number[] =>
  offsetsUnder(db, ledger, crc32(pathOrBlob));

export const damagedOffsets = (db: Database, ledger: number): number[] => offsetsUnder(db, ledger, DAMAGED);

/** A checksum of a path's last `names` segments, so that a file can be matched in another checkout. */
const tailKey = (path: string, names: number) => crc32(path.split("/").slice(-names).join("/"));

/** Indexes changed sessions' edit calls. Those in a folder that `isWanted` rejects are left for later. */
export function indexEdits(
  db: Database,
  isWanted: (workdir: string, created: string) => boolean,
  editsOf: (session: Summary) => { path: string; time: string }[],
): void {
  const changed = () =>
    db
      .column<[workdir: string | null, first: string, last: string, ids: string[]]>(
        "json_array(workdir, first, last, json(ids))",
        `(SELECT workdir, min(created) AS first, max(created) AS last, json_group_array(o.id) AS ids
          FROM outdated o LEFT JOIN sessions s ON s.id = o.id AND readable WHERE part = 'edits' GROUP BY workdir)`,
      )
      .flatMap(([workdir, first, last, ids]) =>
        !workdir || isWanted(workdir, first) || isWanted(workdir, last) ? ids : [],
      );
  if (changed().length === 0) return;
  db.transaction(LONG_WAIT_MS, () => {
    for (const id of changed()) {
      db.run("DELETE FROM session_files WHERE id = ?", id);
      db.run("DELETE FROM outdated WHERE part = 'edits' AND id = ?", id);
      const isReadable = db.all("SELECT 1 FROM sessions WHERE id = ? AND readable", id).length > 0;
      for (const { path, time } of isReadable ? summariesOf(db, [id]).flatMap(editsOf) : [])
        for (const key of [tailKey(path, 1), tailKey(path, 2)])
          db.run("INSERT OR IGNORE INTO session_files VALUES (?, ?, ?)", key, id, time);
    }
  });
}

/** Returns the sessions whose calls may have edited `path`, each with the time of its first such call. */
export const sessionsEditing = (db: Database, path: string): [id: string, first: string][] =>
  db.column(
    "json_array(f.id, first)",
    "session_files f CROSS JOIN sessions s ON s.id = f.id WHERE key = ? AND readable",
    tailKey(path, 2),
  );
