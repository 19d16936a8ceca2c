/**
 * Verifies the index. SQLite checks its own structure but has no checksums, so a flipped bit in a name or
 * a word is found only by building the index again, in a temporary file, and comparing the two.
 */

import { isDeepStrictEqual } from "node:util";
import { crc32 } from "node:zlib";
import type { Summary } from "../model/summary.js";
import { allTranscripts, stampedTranscript } from "../sessions/files.js";
import { PriceTable } from "../sessions/usage/price-table.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { Database } from "../storage/sqlite.js";
import type { Catalog } from "./catalog.js";
import { refreshSummaries } from "./refresh.js";
import { SCHEMA } from "./schema.js";
import { summariesWhere } from "./summaries.js";
import { refreshText } from "./text/text-index.js";
import { refreshUsage } from "./usage-index.js";

/** Returns a checksum of every indexed word and its positions, in these sessions. */
function wordsDigest(db: Database, ids: string[]): number {
  let digest = 0;
  db.define("note_word", (...values) => {
    digest = crc32(values.join(), digest);
  });
  db.exec(`CREATE VIRTUAL TABLE IF NOT EXISTS temp.words USING fts5vocab(store, text, instance);
    CREATE TEMP TABLE IF NOT EXISTS checked (n INTEGER PRIMARY KEY, key INTEGER, began INTEGER); DELETE FROM temp.checked`);
  db.run(
    "INSERT INTO temp.checked SELECT n, key, began FROM json_each(?) JOIN indexed i ON i.id = value",
    JSON.stringify(ids),
  );
  db.all(`SELECT count(noted) FROM (
    SELECT note_word(hex(term), count(*), sum((key * 8191 + at + 2 + role + iif(at < 0, 0, time + began)) % 65521 * (offset * 2 + length(col)) % 65521)) AS noted
    FROM temp.words CROSS JOIN places ON row = doc CROSS JOIN temp.checked USING (n) GROUP BY term)`);
  return digest;
}

/**
 * Runs SQLite's integrity check. The query before the check makes FTS5 reload its list of segments, since
 * another process may have merged them.
 */
function structureOf(db: Database): string | undefined {
  db.exec("BEGIN");
  try {
    db.all("SELECT rowid FROM text WHERE text MATCH 'a' LIMIT 1");
    return db.all<{ integrity_check: string }>("PRAGMA store.integrity_check(1)")[0]?.integrity_check;
  } finally {
    db.rollBack();
  }
}

const stampsOf = (home: Home) =>
  new Map(allTranscripts(home).map(({ id }) => [id, stampedTranscript(home, id)?.stamp]));

/** Whether a table is in use. The text and usage tables are built on demand, and compared only if built. */
const hasRows = (db: Database, table: string) => db.all(`SELECT 1 FROM ${table} LIMIT 1`).length > 0;

function flawIn(
  home: Home,
  db: Database,
  fresh: Database,
  before: Map<string, string | undefined>,
  suspicious: boolean,
): string | undefined {
  const verdict = structureOf(db);
  if (verdict !== "ok") return verdict;
  const searched = hasRows(db, "indexed");
  const summed = hasRows(db, "usage_sessions");
  for (const each of searched ? [fresh, db] : []) refreshText(home, each);
  const prices = new PriceTable(home);
  for (const each of summed ? [fresh, db] : []) refreshUsage(home, each, prices);
  // The two indexes may differ on a session that was written during the check, so skip such sessions.
  const after = stampsOf(home);
  const steady = new Set([...before.keys()].filter((id) => before.get(id) === after.get(id)));
  const differ = (sql: string) => {
    const [kept, real] = [db, fresh].map((each) =>
      each.all<{ id: string }>(sql).filter(({ id }) => steady.has(id)),
    );
    return !isDeepStrictEqual(kept, real);
  };
  const tables = ["sessions ORDER BY id", "used ORDER BY id, kind, name", "limits ORDER BY id, report"];
  if (tables.some((table) => differ(`SELECT * FROM ${table}`)))
    return "its list of sessions does not match the transcripts";
  const sameWords = !searched || wordsDigest(db, [...steady]) === wordsDigest(fresh, [...steady]);
  const sameSums = !summed || !differ("SELECT * FROM usage_sums ORDER BY id, period, model, priced");
  if (!suspicious && !isDeepStrictEqual(stampsOf(home), before)) return undefined;
  return sameWords && sameSums
    ? undefined
    : `its ${sameWords ? "sums of usage" : "words"} do not match the transcripts`;
}

/**
 * Returns the sessions' summaries, rebuilt from the transcripts, and the index's flaw, if any. A write during
 * the check can make the two indexes differ in their words and usage sums. So if any transcript was written
 * meanwhile, such a difference is reported only with `suspicious`.
 */
export function checkIndex(
  home: Home,
  catalog: Catalog,
  { suspicious = false } = {},
): { sessions: Summary[]; flaw?: string } {
  // Drop warnings: damage to a transcript or a blob is reported separately.
  const quiet = withoutWarnings(home);
  const before = stampsOf(home);
  const fresh = Database.attach("");
  try {
    fresh.exec(SCHEMA);
    refreshSummaries(quiet, fresh, { check: "all", waitMs: 0, clearsMarks: false });
    const sessions = summariesWhere(fresh, "ORDER BY id");
    const findFlaw = (db: Database) => flawIn(quiet, db, fresh, before, suspicious);
    return { sessions, flaw: catalog.read(findFlaw, { check: "all", writes: true }) };
  } finally {
    fresh.close();
  }
}
