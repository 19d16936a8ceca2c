/**
 * Verifying the index. SQLite checks its own structure but has no checksums, so a flipped bit in a name or
 * a word is found only by building the index again, in a temporary file, and comparing the two.
 */
import { isDeepStrictEqual } from "node:util";
import { crc32 } from "node:zlib";
import type { Catalog } from "../catalog/catalog.js";
import { takeCensus, transcriptsOf } from "../catalog/census.js";
import { Database } from "../catalog/sqlite.js";
import { refreshSummaries, SUMMARY_SCHEMA, summariesWhere } from "../catalog/summaries.js";
import { refreshText } from "../catalog/text-index.js";
import { TEXT_SCHEMA } from "../catalog/text-schema.js";
import type { Summary } from "../model/summary.js";
import type { Home } from "../storage/home.js";

/** A checksum of every word with the places where it stands, in these sessions. */
function wordsDigest(db: Database, ids: string[]): number {
  let digest = 0;
  db.define("note_word", (...values) => {
    digest = crc32(values.join(), digest);
  });
  db.exec(`CREATE VIRTUAL TABLE IF NOT EXISTS temp.words USING fts5vocab(main, text, instance);
    CREATE TEMP TABLE IF NOT EXISTS checked (n INTEGER PRIMARY KEY, key INTEGER); DELETE FROM temp.checked`);
  db.run(
    "INSERT INTO temp.checked SELECT n, key FROM json_each(?) JOIN indexed i ON i.id = value",
    JSON.stringify(ids),
  );
  db.all(`SELECT count(noted) FROM (
    SELECT note_word(hex(term), count(*), sum((key * 8191 + at + 2) % 65521 * (offset * 2 + length(col)) % 65521)) AS noted
    FROM temp.words CROSS JOIN places ON row = doc CROSS JOIN temp.checked USING (n) GROUP BY term)`);
  return digest;
}

/** FTS5 checks the segments that this connection saw last, which another may have merged. A query makes it look again. */
function structureOf(db: Database): string | undefined {
  db.exec("BEGIN");
  try {
    db.all("SELECT rowid FROM text WHERE text MATCH 'a' LIMIT 1");
    return db.all<{ integrity_check: string }>("PRAGMA integrity_check(1)")[0]?.integrity_check;
  } finally {
    db.rollBack();
  }
}

const stampsOf = (home: Home) => new Map(transcriptsOf(takeCensus(home)).map(({ id, stamp }) => [id, stamp]));

function flawIn(home: Home, db: Database, fresh: Database, before: Map<string, string>): string | undefined {
  const verdict = structureOf(db);
  if (verdict !== "ok") return verdict;
  // An index that nobody has searched has no words to check.
  const searched = db.all("SELECT 1 FROM indexed UNION ALL SELECT 1 FROM census WHERE searchable").length > 0;
  for (const each of searched ? [fresh, db] : []) refreshText(home, each);
  const rows = [db, fresh].map((each) => each.all<{ id: string }>("SELECT * FROM sessions ORDER BY id"));
  // The two may differ on a session that was written meanwhile.
  const after = stampsOf(home);
  const ids = [...before.keys()].filter((id) => before.get(id) === after.get(id));
  const [listed, real] = rows.map((all) =>
    all.filter(({ id }) => before.has(id) && before.get(id) === after.get(id)),
  );
  if (!isDeepStrictEqual(listed, real)) return "its list of sessions does not match the transcripts";
  if (!searched) return undefined;
  const sameWords = wordsDigest(db, ids) === wordsDigest(fresh, ids);
  const now = stampsOf(home);
  const overtaken = ids.some((id) => now.get(id) !== after.get(id));
  return sameWords || overtaken ? undefined : "its words do not match the transcripts";
}

/** Gives the sessions as the transcripts have them, and what is wrong with the index, if anything is. */
export function checkIndex(home: Home, catalog: Catalog): { sessions: Summary[]; flaw?: string } {
  // Whatever is wrong with a transcript or a blob gets a finding of its own.
  const quiet = { ...home, warn() {} };
  const [before, fresh] = [stampsOf(home), new Database("")];
  try {
    fresh.exec(`${SUMMARY_SCHEMA}; ${TEXT_SCHEMA}`);
    refreshSummaries(quiet, fresh);
    return {
      sessions: summariesWhere(fresh, "ORDER BY id"),
      flaw: catalog.read((db) => flawIn(quiet, db, fresh, before)),
    };
  } finally {
    fresh.close();
  }
}
