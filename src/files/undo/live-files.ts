/**
 * Detects files that undo must not touch, even when forced. A program that has a file open keeps writing to
 * the replaced file, and a database that is separated from its journal loses committed rows.
 */

import { spawnSync } from "node:child_process";
import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { errno, ignoringSystemErrors } from "../../model/errors.js";
import { viewing } from "../../storage/file-view.js";
import { ifReadable, sleepSync } from "../../storage/files.js";
import { type Change, sameContent } from "../entries.js";
import type { TargetChange } from "../history.js";
import type { Ledger } from "../ledger.js";
import { isBinary } from "../line-diff.js";
import { statsAt } from "../observe.js";

/** The suffixes of SQLite's three journal files, and of DuckDB's. */
const JOURNAL_SUFFIXES = ["-wal", "-shm", "-journal", ".wal"];
const SAMPLE_BYTES = 4096;

/** Files open for writing, by inode, in processes that this user may inspect. `program` is for display. */
export type Writers = Map<number, { device: number; program: string }>;

/** Lists writers on Linux, where each descriptor is a link whose mode shows how the file was opened. */
function writersFromProc(): Writers {
  const writers: Writers = new Map();
  // A process may exit, close the file, or belong to another user.
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    for (const fd of ignoringSystemErrors(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      ignoringSystemErrors(() => {
        const link = `/proc/${pid}/fd/${fd}`;
        if (!(lstatSync(link).mode & constants.S_IWUSR) || !readlinkSync(link).startsWith("/")) return;
        const { ino, dev } = statSync(link);
        const name = readFileSync(`/proc/${pid}/comm`, "utf8").trim();
        writers.set(ino, { device: dev, program: `${name} (process ${pid})` });
      });
    }
  }
  return writers;
}

/**
 * Lists writers on macOS and the BSDs, or returns undefined if `lsof` is missing or sees nothing. Each line of
 * `lsof -F` is one field, tagged by its first letter.
 */
export function writersFromLsof(): Writers | undefined {
  const writers: Writers = new Map();
  // A hook's or an editor's PATH may lack /usr/sbin, where macOS has it.
  const lsof = process.platform === "darwin" && existsSync("/usr/sbin/lsof") ? "/usr/sbin/lsof" : "lsof";
  const { stdout, error } = spawnSync(lsof, ["-nPw", "-FpcaDi"], { encoding: "utf8", maxBuffer: 2 ** 28 });
  if (error) return undefined;
  const field: Record<string, string> = {};
  for (const line of stdout.split("\n")) {
    field[line.slice(0, 1)] = line.slice(1);
    if (line.startsWith("i") && (field.a === "w" || field.a === "u"))
      writers.set(Number(field.i), { device: Number(field.D), program: `${field.c} (process ${field.p})` });
  }
  return field.i === undefined ? undefined : writers;
}

/** Lists the files open for writing, or returns undefined if this system has no way to see them. */
const findWriters = () => (existsSync("/proc/self/fd") ? writersFromProc() : writersFromLsof());

/** libuv's `UV_FS_O_EXLOCK`, which opens a file on Windows only if no other program has it open. */
const EXCLUSIVE = 0x1000_0000;
/** The time that one undo waits in all for files to be closed, since a virus scanner holds each only briefly. */
const PATIENCE_MS = 2000;
const PAUSE_MS = 50;

function isOpenOnWindows(path: string): boolean {
  try {
    closeSync(openSync(path, constants.O_RDONLY | EXCLUSIVE));
    return false;
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return errno(error) === "EBUSY";
  }
}

export class LiveFiles {
  readonly #ledger: Ledger;
  /** By path, the oldest of the changes that are being taken back. */
  readonly #oldest = new Map<string, Change>();
  /** Null if open files cannot be seen, and undefined until they are first needed. */
  #writers: Writers | null | undefined;
  #waitedMs = 0;

  constructor(ledger: Ledger, targets: TargetChange[]) {
    const changes = targets.map(({ change }) => change);
    this.#ledger = ledger;
    for (const change of changes.toSorted((a, b) => b.at - a.at)) this.#oldest.set(change.path, change);
  }

  /** Returns the reason that the path must not be changed, or undefined if it is safe. */
  reason(path: string): string | undefined {
    const stats = this.#fileAt(path);
    const holder = stats && this.#holderOf(path, stats);
    if (holder) return holder;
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

  /** Returns a conflict for each file that `changes` would replace, if open files cannot be seen. */
  uncheckedAmong(changes: Change[]): { path: string; reason: string; hunks: [] }[] {
    if (this.#writers !== null) return [];
    const reason = "a program may be writing to it, and without /proc or a working lsof turnlog cannot tell";
    return changes
      .filter(({ before, after }) => before.kind === "file" && !sameContent(before, after))
      .map(({ path }) => ({ path, reason, hunks: [] }));
  }

  #holderOf(path: string, stats: Stats): string | undefined {
    if (process.platform === "win32") {
      for (; isOpenOnWindows(join(this.#ledger.checkout.root, path)); this.#waitedMs += PAUSE_MS) {
        if (this.#waitedMs >= PATIENCE_MS) return "another program has it open";
        sleepSync(PAUSE_MS);
      }
      return undefined;
    }
    if (this.#writers === undefined) this.#writers = findWriters() ?? null;
    const writer = this.#writers?.get(stats.ino);
    return writer?.device === stats.dev ? `${writer.program} has it open for writing` : undefined;
  }

  #fileAt(path: string) {
    const stats = ifReadable(() => statsAt(this.#ledger.checkout.root, path));
    return stats?.isFile() ? stats : undefined;
  }

  /**
   * Whether the file may be a database. An encrypted database has no signature to look for, so any binary or
   * empty file counts.
   */
  #isDatabase(path: string): boolean {
    const { checkout, blobs } = this.#ledger;
    const { before } = this.#oldest.get(path) ?? {};
    const bytes = this.#fileAt(path)
      ? ifReadable(() => viewing(join(checkout.root, path), (view) => view.bytes(0, SAMPLE_BYTES)))
      : before?.kind === "file" && blobs.read(before.blob);
    return bytes ? bytes.length === 0 || isBinary(bytes) : false;
  }

  /** Whether a journal was deleted with its database. Both must then be restored, or rows are lost. */
  #comesBackWith(database: string, journal: string): boolean {
    const together = this.#oldest.get(database)?.at === this.#oldest.get(journal)?.at;
    return together && !this.#fileAt(database) && !this.#fileAt(journal);
  }
}
