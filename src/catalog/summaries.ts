/** Reading sessions' summaries out of the index. */

import { crc32 } from "node:zlib";
import type { Summary } from "../model/summary.js";
import type { Home } from "../storage/home.js";
import { type Database, IndexCorruptError, parseStored } from "../storage/sqlite.js";

/** The summaries of the rows that `clause` picks, such as `WHERE id = ?`, in its order. */
export function summariesWhere(db: Database, clause: string, ...values: (string | number)[]): Summary[] {
  const rows = db.all<{ summary: string; crc: number }>(
    `SELECT summary, crc FROM sessions s ${clause}`,
    ...values,
  );
  // SQLite has no checksums, and a summary decides what is deleted.
  if (rows.some(({ summary, crc }) => crc32(String(summary)) !== crc)) throw new IndexCorruptError();
  return rows.map(({ summary }) => parseStored(summary));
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
    message: `${which} damaged, so something may be missing here.`,
    hint: "doctor",
  });
}

export const readableIds = (db: Database): string[] => db.column<string>("id", "sessions WHERE readable");

/** The sessions that hold some of another's text, oldest first. */
export const derivedSessions = (db: Database): Summary[] =>
  summariesWhere(
    db,
    "WHERE summary ->> 'forkedFrom' IS NOT NULL OR summary ->> 'copyOf' IS NOT NULL OR summary ->> 'quotes' != '[]' ORDER BY created",
  );

/** The sessions whose text or usage has yet to catch up with their row. Some may be gone. */
export const outdatedIds = (db: Database, part: "text" | "usage"): string[] =>
  db.column<string>("id", "outdated WHERE part = ?", part);

/** An agent's own sessions that an older version of its reader imported. Copies are left as they are. */
export const importedBefore = (db: Database, source: string, reader: number): string[] =>
  db.column<string>(
    "id",
    "sessions WHERE source = ? AND reader < ? AND source_id IS NOT NULL AND readable",
    source,
    reader,
  );

/** For each agent that has sessions here, the oldest version of its reader that any of them agrees with. */
export const oldestReaders = (db: Database): Map<string, number> =>
  new Map(
    db
      .all<{ source: string; reader: number }>(
        "SELECT source, min(reader) AS reader FROM sessions WHERE source_id IS NOT NULL AND readable GROUP BY source",
      )
      .map(({ source, reader }) => [source, reader]),
  );

/** A scope's readable sessions, oldest first. */
export const summariesInScope = (db: Database, scope: string): Summary[] =>
  summariesWhere(db, "WHERE scope = ? AND readable ORDER BY created, id", scope);
