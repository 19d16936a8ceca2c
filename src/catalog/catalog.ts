/**
 * The SQLite index of sessions. It contains only data derived from the store's logs, and is refreshed before
 * every query, so results stay the same if the index is deleted, corrupt, locked or unwritable.
 *
 * Appending to a session never touches the index. The writer leaves a "mark" instead: a file that flags the
 * session as changed, and that a refresh removes.
 */

import { accessSync, closeSync, constants, existsSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { errno, type Hint, messageOf } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { hasSessionsFolder } from "../sessions/files.js";
import { openCreating, openFilesArePinned, removeFile } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { withLockSync } from "../storage/lock.js";
import { Database, IndexCorruptError, LONG_WAIT_MS, sqliteFailure } from "../storage/sqlite.js";
import { type Refresh, refreshSummaries, staleAmong } from "./refresh.js";
import { SCHEMA, VERSION } from "./schema.js";

/** How long a read waits for the write lock. Opening a session must not wait for a text index build. */
const SHORT_WAIT_MS = 50;

class OtherVersion extends Error {}

function open(location: string | URL): Database {
  const db = Database.attach(location);
  try {
    // A session's "changed" mark is removed once its row is committed, so commits must survive a power cut.
    db.exec("PRAGMA store.synchronous = FULL; PRAGMA temp_store = MEMORY");
    const version = () => db.all<{ user_version: number }>("PRAGMA store.user_version")[0]?.user_version;
    if (version() === 0) {
      db.exec("PRAGMA store.auto_vacuum = INCREMENTAL; PRAGMA store.journal_mode = WAL");
      db.transaction(2000, () => {
        if (version() === 0) db.exec(`${SCHEMA}; PRAGMA store.user_version = ${VERSION}`);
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
  /** Set if the query also writes to the index. The refresh then waits longer for the write lock. */
  writes?: boolean;
}

/** Which sessions a caller can name. */
export interface Reach {
  /** Limits lookups to this scope. Without it, ids find any session, and names only unscoped sessions. */
  scope?: string;
  /** Turns off prefix matching: for both ids and names if true, or only for names if "names". */
  exact?: boolean | "names";
}

/** The database connection, which all the scopes of a store share. */
interface Connection {
  db?: Database;
  /** The inode of the file that `db` has open. */
  inode?: number;
  /** Set once the store has closed. An operation that is still running then leaves no connection behind. */
  isClosed?: boolean;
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

  /** Makes the next read check a sample of the transcripts for edits. Once per operation is enough. */
  beginOperation(): void {
    this.#sampleDue = true;
  }

  /** Refreshes the summaries, and runs `query`. If the index fails, `query` is run again on a new index. */
  read<T>(
    query: (db: Database) => T,
    { check = this.#sampleDue ? "sample" : [], writes }: ReadOptions = {},
  ): T {
    this.#sampleDue = false;
    const run = (db: Database, clearsMarks: boolean) => {
      const waitMs = writes ? LONG_WAIT_MS : SHORT_WAIT_MS;
      // A read-only or in-memory index may have missed marks that are now removed, so it checks everything.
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

  /** Like `read`, but checks each result against its transcript. For sessions about to be used. */
  readChecked(query: (db: Database) => Summary[]): Summary[] {
    const { found, stale } = this.read((db) => {
      const found = query(db);
      const ids = found.map(({ id }) => id);
      return { found, stale: staleAmong(this.#home, db, ids) };
    });
    return stale.length === 0 ? found : this.read(query, { check: stale });
  }

  /** Runs `work` on the index file as it is, with no refresh. Returns undefined if the file is busy or unusable. */
  prepare<T>(work: (db: Database) => T): T | undefined {
    return this.#onDisk(work)?.value;
  }

  /** Removes the index's files. On Windows, waits for the queries that other processes are running. */
  discard(): void {
    this.#disconnect();
    const { paths } = this.#home;
    const files = ["-wal", "-shm", ""].map((suffix) => paths.index + suffix);
    if (!files.some((file) => existsSync(file))) return;
    this.#underIndexLock({ shared: false }, () => {
      for (const file of files) removeFile(file, LONG_WAIT_MS);
    });
  }

  close(): void {
    this.#connection.isClosed = true;
    this.#disconnect();
  }

  #disconnect(): void {
    const { db } = this.#connection;
    this.#connection.db = undefined;
    db?.close();
  }

  /**
   * Windows cannot remove the index while any process has it open. So there, a connection lasts only for one
   * use, and this lock keeps new connections away while `discard` waits for the open ones to end.
   */
  #underIndexLock<T>({ shared }: { shared: boolean }, work: () => T): T {
    if (!openFilesArePinned()) return work();
    return withLockSync(
      this.#home.paths.indexLock,
      { what: "the index", shared, waitMs: LONG_WAIT_MS },
      work,
    );
  }

  #withConnection<T>(work: (db: Database, isOwn: boolean) => T): T {
    const connection = this.#connection;
    const staysOpen = !openFilesArePinned() && !connection.isClosed;
    // A query may run inside another, whose connection it must leave open.
    if (!staysOpen && connection.db) return work(connection.db, true);
    const db = this.#underIndexLock({ shared: true }, () => this.#connected());
    try {
      return work(db, true);
    } finally {
      if (!staysOpen) this.#disconnect();
    }
  }

  /** Runs `work` read-only. Without `immutable`, SQLite creates files beside the index even to read it. */
  #readOnly<T>(work: (db: Database, isOwn: boolean) => T): T {
    const db = open(new URL("?immutable=1&mode=ro", pathToFileURL(this.#home.paths.index)));
    try {
      return work(db, false);
    } finally {
      db.close();
    }
  }

  /**
   * Returns the connection, and reopens it if the index file has been replaced. A refresh of the old file
   * would remove marks that the new index has not seen yet.
   */
  #connected(): Database {
    const connection = this.#connection;
    const path = this.#home.paths.index;
    const inode = statSync(path, { throwIfNoEntry: false })?.ino;
    if (connection.db && inode === connection.inode) return connection.db;
    this.#disconnect();
    // Create a missing file here, to make it owner-only. Never open an existing file this way, because
    // closing any descriptor of a file drops the locks that SQLite holds on it.
    if (inode === undefined) closeSync(openCreating(path, "a"));
    connection.inode = inode ?? statSync(path, { throwIfNoEntry: false })?.ino;
    connection.db = open(path);
    return connection.db;
  }

  /**
   * Runs `work` on the index file. A file that is corrupt or of another version is rebuilt, once. Returns
   * undefined if the file cannot be used.
   */
  #onDisk<T>(work: (db: Database, isOwn: boolean) => T): { value: T } | undefined {
    const { paths } = this.#home;
    // Looking at a store that does not exist does not create it.
    if (!hasSessionsFolder(this.#home)) return undefined;
    const writable = this.#connection.db !== undefined || mayWrite(paths.root);
    for (let tries = writable ? 2 : 1; tries > 0; tries--) {
      try {
        if (!writable) return { value: this.#readOnly(work) };
        return { value: this.#withConnection(work) };
      } catch (error) {
        const ours =
          errno(error) !== undefined && [paths.index, paths.indexLock].includes(Object(error).path);
        const unreadable = error instanceof OtherVersion || error instanceof IndexCorruptError;
        const failure = unreadable ? "corrupt" : ours ? "other" : sqliteFailure(error);
        if (!failure) throw error;
        if (failure === "corrupt" && tries > 1) {
          if (!(error instanceof OtherVersion))
            this.#warnOnce(`${paths.index} was damaged, and is being built again.`);
          this.discard();
          continue;
        }
        // If the query itself is at fault, `read` runs it again on an in-memory index, and throws there.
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
