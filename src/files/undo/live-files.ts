/**
 * Detects files that undo must not touch, even when forced. A program that has a file open keeps writing to
 * the replaced file, and a database that is separated from its journal loses committed rows.
 */

import { spawnSync } from "node:child_process";
import { constants, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { errno } from "../../model/errors.js";
import { viewing } from "../../storage/file-view.js";
import { ifReadable } from "../../storage/files.js";
import type { Change } from "../entries.js";
import type { TargetChange } from "../history.js";
import type { Ledger } from "../ledger.js";
import { isBinary } from "../line-diff.js";
import { statsAt } from "../observe.js";

/** The suffixes of SQLite's three journal files, and of DuckDB's. */
const JOURNAL_SUFFIXES = ["-wal", "-shm", "-journal", ".wal"];
const SAMPLE_BYTES = 4096;

/** Files open for writing, by inode, in processes that this user may inspect. `program` is for display. */
export type Writers = Map<number, { device: number; program: string }>;

/** Runs `look`, ignoring system errors: a process may exit, close the file, or belong to another user. */
function ignoringErrors<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return undefined;
  }
}

/** Lists writers on Linux, where each descriptor is a link whose mode shows how the file was opened. */
function writersFromProc(): Writers {
  const writers: Writers = new Map();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    for (const fd of ignoringErrors(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      ignoringErrors(() => {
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

/** Lists writers on macOS and the BSDs. Each line of `lsof -F` is one field, tagged by its first letter. */
export function writersFromLsof(): Writers {
  const writers: Writers = new Map();
  const { stdout } = spawnSync("lsof", ["-nPw", "-FpcaDi"], { encoding: "utf8", maxBuffer: 2 ** 28 });
  const field: Record<string, string> = {};
  for (const line of stdout?.split("\n") ?? []) {
    field[line.slice(0, 1)] = line.slice(1);
    if (line.startsWith("i") && (field.a === "w" || field.a === "u"))
      writers.set(Number(field.i), { device: Number(field.D), program: `${field.c} (process ${field.p})` });
  }
  return writers;
}

/** Lists the files open for writing. Windows needs no list: it refuses to replace or remove an open file. */
function findWriters(): Writers {
  if (process.platform === "win32") return new Map();
  return existsSync("/proc/self/fd") ? writersFromProc() : writersFromLsof();
}

export class LiveFiles {
  readonly #ledger: Ledger;
  /** By path, the oldest of the changes that are being taken back. */
  readonly #oldest = new Map<string, Change>();
  #writers: Writers | undefined;

  constructor(ledger: Ledger, targets: TargetChange[]) {
    const changes = targets.map(({ change }) => change);
    this.#ledger = ledger;
    for (const change of changes.toSorted((a, b) => b.at - a.at)) this.#oldest.set(change.path, change);
  }

  /** Returns the reason that the path must not be changed, or undefined if it is safe. */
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
