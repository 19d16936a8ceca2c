/** Reads another program's SQLite database, which that program may be writing at the same time. */
import { existsSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { SqlQuery } from "../../agents/reader.js";
import { messageOf, TurnlogError } from "../../model/errors.js";
import type { JsonObject } from "../../model/json.js";
import type { FileView } from "../../storage/file-view.js";
import { Database, sqliteFailure } from "../../storage/sqlite.js";
import { databaseStamp } from "../../storage/watch.js";

const MAGIC = Buffer.from("SQLite format 3\0");

export const isDatabase = (view: FileView): boolean => view.bytes(0, MAGIC.length).equals(MAGIC);

/** SQL that rounds an unsafe integer to a float, as `JSON.parse` would. The driver rejects such integers. */
const asNumberIfHuge = (column: string) =>
  `iif(typeof(${column}) = 'integer' AND abs(${column} + 0.0) > ${Number.MAX_SAFE_INTEGER}, ${column} + 0.0, ${column})`;

/**
 * Returns a query function that prepares no statements. The driver cannot finalize a prepared statement, so
 * the connection would keep its files and locks after `close`, until garbage collection. That would block the
 * program that owns the database.
 *
 * Instead, each query becomes a view whose rows are passed to the SQL function `emit`. Parameters come from
 * the SQL function `argument`, and are never part of the query's text.
 */
function queryFunction(db: Database): SqlQuery {
  let rows: unknown[][] = [];
  let bound: string[] = [];
  db.define("argument", (index) => bound[Number(index)], { constant: true });
  db.define("emit", (...values) => rows.push(values));
  const emitted = (sql: string) => {
    rows = [];
    db.exec(sql);
    return rows;
  };
  return (sql, ...values) => {
    bound = values;
    db.exec(`DROP VIEW IF EXISTS temp.asked; CREATE TEMP VIEW asked AS ${sql}`);
    const names = emitted("SELECT emit(name) FROM pragma_table_info('asked', 'temp')").map(String);
    const columns = names.map((name) => asNumberIfHuge(`"${name.replaceAll('"', '""')}"`));
    return emitted(`SELECT emit(${columns.join()}) FROM temp.asked`).map(
      (row) => Object.fromEntries(names.map((name, index) => [name, row[index]])) as JsonObject,
    );
  };
}

function inSnapshot<T>(location: string | URL, read: (query: SqlQuery) => T): T {
  const db = new Database(location, { readOnly: true });
  try {
    db.exec("PRAGMA busy_timeout = 5000; PRAGMA temp_store = MEMORY; BEGIN");
    return read(queryFunction(db));
  } finally {
    db.close();
  }
}

/**
 * Avoids creating the `-wal` and `-shm` files that even a read-only connection leaves. If there is no WAL or
 * journal, nobody is writing the database, so it is opened as immutable. That takes no lock, so the result is
 * used only if the file did not change meanwhile. With a WAL or journal, or after three such changes, the
 * database is opened normally.
 */
function readWithoutSideFiles<T>(path: string, read: (query: SqlQuery) => T): T {
  for (let tries = 3; tries > 0 && !existsSync(`${path}-wal`) && !existsSync(`${path}-journal`); tries--) {
    const before = databaseStamp(path, 0);
    try {
      const result = inSnapshot(new URL("?immutable=1", pathToFileURL(path)), read);
      if (databaseStamp(path, 0) === before) return result;
    } catch (error) {
      if (databaseStamp(path, 0) === before) throw error;
    }
  }
  return inSnapshot(path, read);
}

/** Runs `read` on a consistent snapshot of the database. `read` may be called more than once. */
export function readingDatabase<T>(path: string, read: (query: SqlQuery) => T): T {
  try {
    return readWithoutSideFiles(realpathSync(path), read);
  } catch (cause) {
    const failure = sqliteFailure(cause);
    if (!failure) throw cause;
    const advice =
      failure === "busy"
        ? "Try again in a moment."
        : "Export the sessions with their agent, and import those files.";
    const message = `Cannot read the database ${path} (${messageOf(cause)}). ${advice}`;
    throw new TurnlogError(failure === "busy" ? "busy" : "bad_input", message, { cause });
  }
}
