/**
 * The index. It holds nothing that the transcripts do not, and is compared with them before every
 * answer, so it may be deleted, corrupted, locked or impossible to write and the answers stay the same.
 * Appends never touch it.
 */
import { closeSync, existsSync, rmSync } from "node:fs";
import { errno, messageOf } from "../model/errors.js";
import { FOLD_VERSION } from "../sessions/fold.js";
import { openCreating } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { Database, IndexCorruptError, sqliteFailure } from "./sqlite.js";
import { refreshSummaries, SUMMARY_SCHEMA } from "./summaries.js";
import { TEXT_SCHEMA } from "./text-schema.js";

/** Raise the first figure when a table or the splitting of words changes. */
const VERSION = 8 * 1000 + FOLD_VERSION;

class OtherVersion extends Error {}

function open(path: string): Database {
  const db = new Database(path);
  try {
    db.exec("PRAGMA busy_timeout = 2000; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY");
    const version = () => db.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version;
    if (version() === 0) {
      db.exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
      db.transaction(2000, () => {
        if (version() === 0) db.exec(`${SUMMARY_SCHEMA}; ${TEXT_SCHEMA}; PRAGMA user_version = ${VERSION}`);
      });
    }
    if (version() !== VERSION) throw new OtherVersion();
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

export class Catalog {
  readonly #home: Home;
  readonly #warned = new Set<string>();
  #db: Database | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  /** Runs `query` on summaries that are up to date. It may be run again, on a new index, if this one fails. */
  read<T>(query: (db: Database) => T): T {
    const run = (db: Database) => {
      for (const problem of refreshSummaries(this.#home, db)) this.#warnOnce(problem);
      return query(db);
    };
    const answer = this.#onDisk(run);
    if (answer) return answer.value;
    const db = open(":memory:");
    try {
      return run(db);
    } finally {
      db.close();
    }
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
    this.#db?.close();
    this.#db = undefined;
  }

  /** Gives nothing if the file cannot be used. */
  #onDisk<T>(work: (db: Database) => T): { value: T } | undefined {
    const { paths } = this.#home;
    // Looking at a store that does not exist does not create it.
    for (let tries = existsSync(paths.sessions) ? 2 : 0; tries > 0; tries--) {
      try {
        // Made here so that it is private. Only if it is new: closing any handle drops SQLite's own locks.
        if (!this.#db && !existsSync(paths.index)) closeSync(openCreating(paths.index, "a"));
        this.#db ??= open(paths.index);
        return { value: work(this.#db) };
      } catch (error) {
        const ours = errno(error) !== undefined && Object(error).path === paths.index;
        // The rows hold JSON, which SQLite does not check.
        const unreadable = [OtherVersion, IndexCorruptError, SyntaxError].some(
          (kind) => error instanceof kind,
        );
        const failure = unreadable ? "corrupt" : ours ? "unusable" : sqliteFailure(error);
        if (!failure) throw error;
        if (failure === "corrupt" && tries > 1) {
          if (!(error instanceof OtherVersion))
            this.#warnOnce(`${paths.index} was damaged, and is being built again.`);
          this.discard();
          continue;
        }
        if (failure !== "busy")
          this.#warnOnce(`Cannot use ${paths.index} (${messageOf(error)}). Working without it.`);
        break;
      }
    }
    return undefined;
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#home.warn({ code: "index", message });
    this.#warned.add(message);
  }
}
