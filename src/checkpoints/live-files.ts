/**
 * Files that undo must not touch, even when forced. A program that has a file open goes on writing to the
 * one that was replaced, and a database that is parted from its journal loses committed rows.
 */
import { join } from "node:path";
import { viewing } from "../storage/file-view.js";
import type { Change } from "./entries.js";
import type { Ledger } from "./ledger.js";
import { isBinary } from "./line-diff.js";
import { ifReadable, statsAt } from "./observe.js";
import { findWriters, type Writers } from "./open-files.js";

/** SQLite's three, and DuckDB's. */
const JOURNAL_SUFFIXES = ["-wal", "-shm", "-journal", ".wal"];
const SAMPLE_BYTES = 4096;

export class LiveFiles {
  readonly #ledger: Ledger;
  /** By path, the oldest of the changes that are being taken back. */
  readonly #oldest = new Map<string, Change>();
  #writers: Writers | undefined;

  constructor(ledger: Ledger, changes: Change[]) {
    this.#ledger = ledger;
    for (const change of changes.toSorted((a, b) => b.at - a.at)) this.#oldest.set(change.path, change);
  }

  /** Why the path must be left as it is, if it must. */
  reason(path: string): string | undefined {
    const stats = this.#fileAt(path);
    if (stats) {
      this.#writers ??= findWriters();
      const writer = this.#writers.get(stats.ino);
      if (writer?.device === stats.dev) return `${writer.program} has it open for writing`;
    }
    const suffix = JOURNAL_SUFFIXES.find((each) => path.endsWith(each));
    const database = suffix && path.slice(0, -suffix.length);
    if (database && this.#isDatabase(database))
      return this.#comesBackWith(database, path)
        ? undefined
        : `it is the journal of the database ${database}`;
    // An empty journal holds no transaction, and the shared-memory file is only an index of the log.
    const journal = JOURNAL_SUFFIXES.find((each) => each !== "-shm" && this.#fileAt(path + each)?.size);
    if (journal && this.#isDatabase(path))
      return `it is a database whose journal, ${path + journal}, may hold newer rows`;
    return undefined;
  }

  #fileAt(path: string) {
    const stats = ifReadable(() => statsAt(this.#ledger.site.root, path));
    return stats?.isFile() ? stats : undefined;
  }

  /** An encrypted database has no signature to look for, so anything that is not text may be one. */
  #isDatabase(path: string): boolean {
    const { site, blobs } = this.#ledger;
    const { before } = this.#oldest.get(path) ?? {};
    const bytes = this.#fileAt(path)
      ? ifReadable(() => viewing(join(site.root, path), (view) => view.bytes(0, SAMPLE_BYTES)))
      : before?.kind === "file" && blobs.read(before.blob);
    return bytes ? bytes.length === 0 || isBinary(bytes) : false;
  }

  /** A journal that was deleted together with its database holds rows that the database needs. */
  #comesBackWith(database: string, journal: string): boolean {
    const together = this.#oldest.get(database)?.at === this.#oldest.get(journal)?.at;
    return together && !this.#fileAt(database) && !this.#fileAt(journal);
  }
}
