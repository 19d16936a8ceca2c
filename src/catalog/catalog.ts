/**
 * The index. It holds nothing that the transcripts do not, and catches up with them before every answer,
 * so it may be deleted, corrupted, locked or impossible to write and the answers stay the same. Appends
 * never touch it.
 */

import { accessSync, closeSync, constants, rmSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { errno, type Hint, messageOf } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { hasSessionsFolder } from "../sessions/files.js";
import { openCreating } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { Database, IndexCorruptError, LONG_WAIT_MS, sqliteFailure } from "../storage/sqlite.js";
import { type Refresh, refreshSummaries, staleAmong } from "./refresh.js";
import { SCHEMA, VERSION } from "./schema.js";

/** Opening a session must not wait for a long build of the text index. */
const SHORT_WAIT_MS = 50;

class OtherVersion extends Error {}

function open(location: string | URL, readOnly = false): Database {
  const db = new Database(location, { readOnly });
  try {
    // A session's mark is taken away once its row is committed, so a commit must outlive a power cut.
    db.exec("PRAGMA busy_timeout = 2000; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
    const version = () => db.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version;
    if (version() === 0) {
      db.exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
      db.transaction(2000, () => {
        if (version() === 0) db.exec(`${SCHEMA}; PRAGMA user_version = ${VERSION}`);
      });
    }
    if (version() !== VERSION) throw new OtherVersion();
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

function mayWrite(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return false;
  }
}

export interface ReadOptions {
  check?: Refresh["check"];
  /** The query will write to the index too, so it may as well wait for its turn. */
  writes?: boolean;
}

/** Which sessions a caller can name. */
export interface Reach {
  /** Only this scope's. With none, any session by its id, and by name those that are in no scope. */
  scope?: string;
  /** Not by the start of an id or a name or, with `names`, not by the start of a name. */
  exact?: boolean | "names";
}

/** A store has one, whatever its scopes. */
interface Connection {
  db?: Database;
  /** Of the file that `db` has open. */
  inode?: number;
  warned: Set<string>;
}

export class Catalog {
  readonly reach: Reach;
  readonly #home: Home;
  readonly #connection: Connection;
  #sampleDue = true;

  constructor(home: Home, reach: Reach = {}, connection: Connection = { warned: new Set() }) {
    this.reach = reach;
    this.#home = home;
    this.#connection = connection;
  }

  within(scope: string): Catalog {
    return new Catalog(this.#home, { scope, exact: true }, this.#connection);
  }

  /** The next read checks a sample of the transcripts. The others of the same operation need not. */
  beginOperation(): void {
    this.#sampleDue = true;
  }

  /** Runs `query` on summaries that are up to date. It may be run again, on a new index, if this one fails. */
  read<T>(
    query: (db: Database) => T,
    { check = this.#sampleDue ? "sample" : [], writes }: ReadOptions = {},
  ): T {
    this.#sampleDue = false;
    const run = (db: Database, clearsMarks: boolean) => {
      const waitMs = writes ? LONG_WAIT_MS : SHORT_WAIT_MS;
      // Any other index has not seen the marks that the store's own has taken away.
      const refresh = { check: clearsMarks ? check : ("all" as const), waitMs, clearsMarks };
      for (const problem of refreshSummaries(this.#home, db, refresh)) this.#warnOnce(problem);
      return query(db);
    };
    const answer = this.#onDisk(run);
    if (answer) return answer.value;
    const db = open(":memory:");
    try {
      return run(db, false);
    } finally {
      db.close();
    }
  }

  /** `read`, for sessions that are about to be opened or changed. Each is compared with its transcript. */
  readChecked(query: (db: Database) => Summary[]): Summary[] {
    const { found, stale } = this.read((db) => {
      const found = query(db);
      return {
        found,
        stale: staleAmong(
          this.#home,
          db,
          found.map(({ id }) => id),
        ),
      };
    });
    return stale.length === 0 ? found : this.read(query, { check: stale });
  }

  /** Does work that a later `read` would otherwise do, if the index can be written. */
  prepare(work: (db: Database) => void): void {
    this.#onDisk(work);
  }

  discard(): void {
    this.close();
    for (const suffix of ["-wal", "-shm", ""]) rmSync(this.#home.paths.index + suffix, { force: true });
  }

  close(): void {
    this.#connection.db?.close();
    this.#connection.db = undefined;
  }

  /** SQLite makes files beside a database even to read it, unless it is told that nothing will change. */
  #readOnly<T>(work: (db: Database, isOwn: boolean) => T): T {
    const db = open(new URL("?immutable=1", pathToFileURL(this.#home.paths.index)), true);
    try {
      return work(db, false);
    } finally {
      db.close();
    }
  }

  /** An index that someone else has discarded is let go: it would take away marks that its successor has not seen. */
  #connected(): Database {
    const connection = this.#connection;
    const path = this.#home.paths.index;
    const inode = statSync(path, { throwIfNoEntry: false })?.ino;
    if (connection.db && inode === connection.inode) return connection.db;
    this.close();
    // Made here so that it is private. Only if it is new: closing any handle drops SQLite's own locks.
    if (inode === undefined) closeSync(openCreating(path, "a"));
    connection.inode = inode ?? statSync(path, { throwIfNoEntry: false })?.ino;
    connection.db = open(path);
    return connection.db;
  }

  /** Gives nothing if the file cannot be used. */
  #onDisk<T>(work: (db: Database, isOwn: boolean) => T): { value: T } | undefined {
    const { paths } = this.#home;
    // Looking at a store that does not exist does not create it.
    if (!hasSessionsFolder(this.#home)) return undefined;
    const writable = this.#connection.db !== undefined || mayWrite(paths.root);
    for (let tries = writable ? 2 : 1; tries > 0; tries--) {
      try {
        if (!writable) return { value: this.#readOnly(work) };
        return { value: work(this.#connected(), true) };
      } catch (error) {
        const ours = errno(error) !== undefined && Object(error).path === paths.index;
        const unreadable = error instanceof OtherVersion || error instanceof IndexCorruptError;
        const failure = unreadable ? "corrupt" : ours ? "other" : sqliteFailure(error);
        if (!failure) throw error;
        if (failure === "corrupt" && tries > 1) {
          if (!(error instanceof OtherVersion))
            this.#warnOnce(`${paths.index} was damaged, and is being built again.`);
          this.discard();
          continue;
        }
        // If the query itself is at fault, it fails again without the file, and that error is thrown.
        if (failure !== "busy")
          this.#warnOnce(`Cannot use ${paths.index} (${messageOf(error)}). Working without it.`, "reindex");
        break;
      }
    }
    return undefined;
  }

  #warnOnce(message: string, hint?: Hint): void {
    if (!this.#connection.warned.has(message))
      this.#home.warn({ code: "index", message, ...(hint && { hint }) });
    this.#connection.warned.add(message);
  }
}
