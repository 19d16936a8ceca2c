/** The only file that uses the SQLite driver. `node:sqlite` has the same API, and could replace it. */
import { loadPackage, loadPrebuilt, usesMusl } from "./packages.js";

export type Value = string | number | Uint8Array | null;
type Driver = typeof import("@photostructure/sqlite");
type Connection = InstanceType<Driver["DatabaseSync"]>;

const PACKAGE = "@photostructure/sqlite";
let driver: Driver | undefined;

/** How long to wait for another process that is building the index, since this process needs the result. */
export const LONG_WAIT_MS = 120_000;

/** Thrown when a row of the index no longer has the value that was written. */
export class IndexCorruptError extends Error {}

/** Parses JSON that came out of the index. SQLite does not check it, so an error means damage. */
export function parseStored<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new IndexCorruptError("The index holds JSON that does not parse.", { cause });
  }
}

/**
 * Classifies an SQLite error, or returns undefined for any other error. Matches SQLite's fixed messages,
 * because the driver omits the result code from errors in mid-statement.
 */
export function sqliteFailure(error: unknown): "busy" | "corrupt" | "read-only" | "other" | undefined {
  if (!(error instanceof Error) || Object(error).code !== "ERR_SQLITE_ERROR") return undefined;
  if (/is locked/.test(error.message)) return "busy";
  if (/readonly/.test(error.message)) return "read-only";
  const corrupt =
    /malformed|not a database|corrupt|unsupported file format|invalid fts5 file format|same text encoding/;
  return corrupt.test(error.message) ? "corrupt" : "other";
}

export class Database {
  readonly #connection: Connection;
  readonly #statements = new Map<string, ReturnType<Connection["prepare"]>>();
  #isAttached = false;

  /** Opens `path` as the schema `main`. After `run` or `all`, the file stays open until garbage collection. */
  constructor(path: string | URL, options: { readOnly?: boolean } = {}) {
    driver ??=
      loadPrebuilt<Driver>(PACKAGE, `@photostructure+sqlite.${usesMusl() ? "musl" : "glibc"}.node`) ??
      loadPackage<Driver>(PACKAGE);
    this.#connection = new driver.DatabaseSync(path, options);
  }

  /**
   * Opens a database as the schema `store`, so that `close` always lets go of its files. The driver cannot
   * finalize a prepared statement, and SQLite keeps `main` open while one exists, but `DETACH` closes a file
   * at once. Queries need no prefix. `CREATE`, `VACUUM` and a file's `PRAGMA`s must name `store`: `main` is
   * empty and read-only, so a write that does not name it fails.
   */
  static attach(location: string | URL): Database {
    const db = new Database("file::memory:?immutable=1");
    try {
      // On macOS, only `fullfsync` makes the drive empty its own cache. Other systems ignore it.
      db.exec("PRAGMA busy_timeout = 2000; PRAGMA fullfsync = ON");
      db.run("ATTACH ? AS store", String(location));
      db.#isAttached = true;
      return db;
    } catch (error) {
      db.close();
      throw error;
    }
  }

  exec(sql: string): void {
    this.#connection.exec(sql);
  }

  run(sql: string, ...values: Value[]): void {
    this.#prepare(sql).run(...values);
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#prepare(sql).all(...values) as Row[];
  }

  /** Returns `expression` for each row. The values leave SQLite as one JSON string, which is much faster. */
  column<T>(expression: string, from: string, ...values: Value[]): T[] {
    const sql = `SELECT json_group_array(${expression}) AS json FROM ${from}`;
    const [row] = this.all<{ json: string }>(sql, ...values);
    return parseStored(row?.json ?? "[]");
  }

  /** Runs `work` in a write transaction, waiting up to `waitMs` for the write lock. */
  transaction<T>(waitMs: number, work: () => T): T {
    this.exec(`PRAGMA busy_timeout = ${waitMs}`);
    try {
      this.exec("BEGIN IMMEDIATE");
    } finally {
      this.exec("PRAGMA busy_timeout = 2000");
    }
    try {
      const result = work();
      this.exec("COMMIT");
      return result;
    } finally {
      this.rollBack();
    }
  }

  /** Rolls back the open transaction, if any. After some errors, SQLite has already rolled it back. */
  rollBack(): void {
    if (this.#connection.isTransaction) this.exec("ROLLBACK");
  }

  /** Registers an SQL function. With `constant`, SQLite may call the function only once, and use an index. */
  define(name: string, implementation: (...values: unknown[]) => unknown, { constant = false } = {}): void {
    const options = { varargs: true, deterministic: constant };
    this.#connection.function(name, options, (...values: unknown[]) => implementation(...values) ?? null);
  }

  close(): void {
    try {
      this.rollBack();
      if (this.#isAttached) this.exec("DETACH store");
    } finally {
      this.#connection.close();
    }
  }

  #prepare(sql: string) {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
