/** Finds a workspace's changes since the baseline (its last scan). Needs no git, and does not scan `.git`. */

import { lstatSync, opendirSync, readdirSync, type Stats } from "node:fs";
import { dirname, posix, relative, sep } from "node:path";
import { errno } from "../model/errors.js";
import { SCAN_LIMITS } from "../model/limits.js";
import { BlobBatch } from "../storage/blobs.js";
import { ifPresent, isTemporary } from "../storage/files.js";
import { WORKSPACE_FOLDER } from "../storage/layout.js";
import { isLinkedWorktree } from "../workspaces/git.js";
import { isWithin, realPath } from "../workspaces/root.js";
import { foldName, Spellings } from "../workspaces/spelling.js";
import { type RecordedChange, recordedSince, unrecordedParts } from "./attribution.js";
import { Baseline, type Ignoring } from "./baseline.js";
import {
  ABSENT,
  type Change,
  type FileState,
  foldersAbove,
  IGNORED_FOLDER,
  isRepository,
  sameContent,
} from "./entries.js";
import type { IgnoreRules } from "./ignore-rules.js";
import { type Checkout, type Ledger, LongScan } from "./ledger.js";
import { markMovedIn } from "./moved-in.js";
import {
  fileSink,
  fileStampOf,
  megabytes,
  NAME_HELD_SECRET,
  stateFrom,
  statsAt,
  uncaptured,
} from "./observe.js";

const SPILL_BYTES = 32 * 1024 * 1024;
/** A scan with more than this to read (a second or two of work) first reads it without the ledger's lock. */
const LOCKED_READING = { files: 2000, bytes: 128 * 1024 * 1024 };

const NESTED_WORKTREE: FileState = {
  ...IGNORED_FOLDER,
  reason: "it is a worktree, with checkpoints of its own",
};

const LARGE_AND_IGNORED = `it is ignored, and over ${megabytes(SCAN_LIMITS.ignoredFileBytes)}`;
const WAS_NOT_SCANNED: FileState = { kind: "unknown", reason: "it was ignored when the command began" };

/** The changes that the ledger has not recorded yet, or the reason that the workspace was not scanned. */
export type Scanned = { changes: Change[]; first: boolean; repositories: string[] } | { refusal: string };

interface Listed {
  path: string;
  stats: Stats;
  /** The path's state, if it is known without reading the file. */
  state?: FileState;
  /** Set for a folder in which only tracked paths are listed. */
  isTrackedOnly?: boolean;
}

/** Runs `look`, and returns the error code if it fails with a system error. */
function attempt<T>(look: () => T): T | string {
  try {
    return look();
  } catch (error) {
    const code = errno(error);
    if (code === undefined) throw error;
    return code;
  }
}

/**
 * What the scan before a command covered. A command that adds an ignore rule or runs `git rm --cached` may
 * also have changed the files, so the scan after it covers them too.
 */
class EarlierCoverage {
  readonly #old: Baseline;
  readonly #names = new Map<string, string[]>();

  constructor(old: Baseline) {
    this.#old = old;
    for (const folder of old.ignoring.trackedOnly) this.#names.set(folder, []);
    if (this.#names.size === 0) return;
    for (const path of old.paths) this.#names.get(posix.dirname(path))?.push(posix.basename(path));
  }

  /** Returns the names that the earlier scan listed in `folder`, if it listed only tracked paths there. */
  namesIn(folder: string): string[] {
    return this.#names.get(folder) ?? [];
  }

  hasWholeFolder(folder: string): boolean {
    const index = this.#old.indexOf(folder);
    return index >= 0 && this.#old.state(index).kind === "folder" && !this.#names.has(folder);
  }

  /** Whether a file was saved although it is too large for an ignored file. */
  hasLargeFile(path: string): boolean {
    const index = this.#old.indexOf(path);
    return (
      index >= 0 && !this.#old.isUnknown(index) && this.#old.sizeOf(index) > SCAN_LIMITS.ignoredFileBytes
    );
  }
}

/** Whether a folder holds only `names`. Stops at the first other entry, since there may be millions. */
function holdsOnly(folder: string, names: Set<string>): boolean {
  const entries = opendirSync(folder);
  try {
    for (let entry = entries.readSync(); entry; entry = entries.readSync())
      if (!names.has(entry.name)) return false;
    return true;
  } finally {
    entries.closeSync();
  }
}

/** Returns a folder's state, and the names to list in it. A folder with unlisted entries is `unknown`. */
function openFolder(folder: string, stats: Stats, only?: Set<string>): { state: FileState; names: string[] } {
  if (only?.size === 0) return { state: IGNORED_FOLDER, names: [] };
  const names = attempt(() => (only ? [...only].sort() : readdirSync(folder)));
  if (typeof names === "string")
    return { state: uncaptured(`it could not be read (${names})`, stats), names: [] };
  if ((only || names.includes(".git")) && attempt(() => isLinkedWorktree(folder)) === true)
    return { state: NESTED_WORKTREE, names: [] };
  const isWhole = !only || attempt(() => holdsOnly(folder, only)) === true;
  return { state: isWhole ? { kind: "folder", mode: stats.mode & 0o7777 } : IGNORED_FOLDER, names };
}

/** Yields the paths to scan, parents first. In an ignored folder: those tracked, or covered `earlier`. */
function* list(
  { checkout, storedName }: Ledger,
  rules: IgnoreRules,
  earlier: EarlierCoverage | undefined,
): Generator<Listed> {
  const { root, home } = checkout;
  const store = relative(root, realPath(home.paths.root)).replaceAll(sep, "/");
  const spellings = new Spellings(root);
  /** After `mv a A` on a disk that ignores case, git's index still has `a`, so both names are listed. */
  const withSpellings = (folder: string, names: string[]) =>
    new Set(names.flatMap((name) => [name, posix.basename(spellings.onDisk(`${folder}/${name}`))]));
  const todo = [{ prefix: "", names: ifPresent(() => readdirSync(root)) ?? [], isTrackedOnly: false }];
  for (let folder = todo.pop(); folder; folder = todo.pop()) {
    const { prefix, names } = folder;
    rules.enter(prefix, folder.isTrackedOnly ? undefined : names);
    for (const name of names) {
      if (name[0] === "." && (name === WORKSPACE_FOLDER || isTemporary(name))) continue;
      const path = prefix + name;
      const isAlias = folder.isTrackedOnly && spellings.onDisk(path) !== path;
      const stats = isAlias ? "ENOENT" : attempt(() => lstatSync(`${root}/${path}`));
      const stored = storedName(path);
      if (typeof stats === "string") {
        // Node mangles a name that is not UTF-8, so `lstat` reports the file as missing.
        const reason =
          stats !== "ENOENT"
            ? `it could not be read (${stats})`
            : name.includes("\ufffd") && "its name is not UTF-8";
        if (reason) yield { path: stored, stats: lstatSync(root), state: { kind: "unknown", reason } };
        // In a folder that is listed only in part, a path with no entry would count as unknown.
        else if (folder.isTrackedOnly && stored === path)
          yield { path, stats: lstatSync(root), state: ABSENT };
      } else if (stored !== path) yield { path: stored, stats, state: uncaptured(NAME_HELD_SECRET, stats) };
      else if (name[0] === "." && isRepository(name)) yield { path, stats, state: IGNORED_FOLDER };
      else if (stats.isDirectory()) {
        if (path === store) continue;
        const only =
          rules.isTrackedOnly(path, folder.isTrackedOnly) && !earlier?.hasWholeFolder(path)
            ? withSpellings(path, [...rules.trackedNamesIn(path), ...(earlier?.namesIn(path) ?? [])])
            : undefined;
        const { state, names: inner } = openFolder(`${root}/${path}`, stats, only);
        const isTrackedOnly = only !== undefined && inner.length > 0;
        if (inner.length > 0) todo.push({ prefix: `${path}/`, names: inner, isTrackedOnly });
        yield { path, stats, state, isTrackedOnly };
      } else if (stats.size > SCAN_LIMITS.fileBytes) {
        yield { path, stats, state: uncaptured(`it is over ${megabytes(SCAN_LIMITS.fileBytes)}`, stats) };
      } else if (
        stats.size > SCAN_LIMITS.ignoredFileBytes &&
        rules.ignores(path) &&
        !earlier?.hasLargeFile(path)
      ) {
        yield { path, stats, state: uncaptured(LARGE_AND_IGNORED, stats) };
      } else yield { path, stats };
    }
  }
}

/**
 * Returns the files that an ignore rule matches, and whether git ignores each. Matching every file is slow,
 * so if the rules have not changed, only the `touched` paths are matched again.
 */
function matchedFiles(
  rules: IgnoreRules,
  old: Ignoring,
  next: Baseline,
  touched: Set<string>,
): Ignoring["matched"] {
  const isKnown = old.checksum === next.ignoring.checksum;
  const unchanged = isKnown ? [...old.matched.keys()].filter((path) => !touched.has(path)) : [];
  const toMatch = isKnown ? [...touched] : next.paths;
  const isFile = (path: string) => {
    const index = next.indexOf(path);
    return index >= 0 && ["file", "link"].includes(next.state(index).kind);
  };
  const matched = [...unchanged, ...toMatch.filter((path) => rules.matches(path) && isFile(path))];
  return new Map(matched.map((path) => [path, !rules.isTracked(path)]));
}

/** Stores the files as blobs without the ledger's lock, and returns a cache for the retried scan. */
async function readAhead({ root, home }: Checkout, files: Listed[]): Promise<Baseline> {
  const read = new Baseline();
  const blobs = new BlobBatch(home);
  const keep = fileSink(home, blobs);
  const startedAt = Date.now();
  for (const { path, stats } of files) {
    const state = stateFrom(`${root}/${path}`, stats, keep);
    if (state.kind === "file") read.add(path, stats, state, startedAt);
    if (blobs.bytes >= SPILL_BYTES) await blobs.commit();
  }
  await blobs.commit();
  return read;
}

function throwIfLongScan({ checkout, writable }: Ledger, toRead: (Listed | number)[]): void {
  if (!writable || checkout.readAhead) return;
  const files = toRead.filter((entry): entry is Listed => typeof entry !== "number" && !entry.state);
  const bytes = files.reduce((sum, { stats }) => sum + stats.size, 0);
  if (files.length > LOCKED_READING.files || bytes > LOCKED_READING.bytes)
    throw new LongScan(() => readAhead(checkout, files));
}

/** Returns the new baseline and the paths that may have changed, or undefined if there are too many files. */
async function walk(
  ledger: Ledger,
  old: Baseline,
  duringCommand: boolean,
): Promise<{ next: Baseline; touched: Set<string> } | undefined> {
  const { root, readAhead: cache } = ledger.checkout;
  const next = new Baseline();
  const touched = new Set<string>();
  const visited = new Uint8Array(old.paths.length);
  /** An entry to read, or the index of one to carry over. */
  const toRead: (Listed | number)[] = [];
  const startedAt = Date.now();
  let guess = 0;
  let count = 0;
  let bytes = 0;
  const rules = ledger.rereadIgnoreRules();
  const earlier = duringCommand ? new EarlierCoverage(old) : undefined;
  // Counting comes before reading, so that a tree over the limit is refused quickly and stores nothing.
  for (const entry of list(ledger, rules, earlier)) {
    if (++count > SCAN_LIMITS.files) return undefined;
    if (entry.isTrackedOnly) next.ignoring.trackedOnly.add(entry.path);
    const index = old.indexOf(entry.path, guess);
    if (index >= 0) {
      visited[index] = 1;
      guess = index + 1;
    }
    if (!entry.state) bytes += entry.stats.size;
    if (!entry.state && bytes > SCAN_LIMITS.totalBytes) {
      bytes -= entry.stats.size;
      entry.state = uncaptured(`the workspace is over ${megabytes(SCAN_LIMITS.totalBytes)}`, entry.stats);
    }
    const carried =
      index >= 0 &&
      old.isUnchanged(index, entry.stats) &&
      old.isUnknown(index) === (entry.state?.kind === "unknown");
    toRead.push(carried ? index : entry);
  }
  throwIfLongScan(ledger, toRead);
  for (const entry of toRead) {
    if (typeof entry === "number") {
      next.carryOver(old, entry);
      continue;
    }
    const cached = cache?.indexOf(entry.path) ?? -1;
    const known = entry.state ?? (cache?.isUnchanged(cached, entry.stats) ? cache.state(cached) : undefined);
    const state = known ?? ledger.storedState(stateFrom(`${root}/${entry.path}`, entry.stats, ledger.keep));
    next.add(entry.path, entry.stats, state, startedAt);
    touched.add(entry.path);
    if (ledger.blobs.bytes >= SPILL_BYTES) await ledger.spill();
  }
  for (const [index, path] of old.paths.entries()) if (!visited[index]) touched.add(path);
  next.ignoring.checksum = rules.checksum;
  next.ignoring.matched = matchedFiles(rules, old.ignoring, next, touched);
  return { next, touched };
}

/** Returns a path's state, with `linkedTo` filled in, or undefined if a parent folder was not scanned. */
function stateIn(baseline: Baseline, path: string): FileState | undefined {
  const index = baseline.indexOf(path);
  if (index < 0) {
    const nearest = foldersAbove(path).findLast((folder) => baseline.indexOf(folder) >= 0);
    return nearest !== undefined && baseline.isUnknown(baseline.indexOf(nearest)) ? undefined : ABSENT;
  }
  const state = baseline.state(index);
  return state.kind === "file" && state.inode ? { ...state, linkedTo: baseline.otherName(index) } : state;
}

/**
 * Returns the state of a changed path before a command, or undefined if the path has no change to record. A
 * file that only stopped being ignored has not changed. If the command also wrote or moved it, undo must say
 * that the old content is unknown.
 */
function stateBefore(
  { root }: Checkout,
  old: Baseline,
  path: string,
  after: FileState,
  began?: string,
): FileState | undefined {
  const before = stateIn(old, path);
  if (after.kind !== "file" && after.kind !== "link") return before;
  if (before && (before.kind !== "unknown" || before.reason !== LARGE_AND_IGNORED)) return before;
  const stats = statsAt(root, path);
  if (before) return stats && before.stamp === fileStampOf(stats) ? undefined : before;
  const wasWritten = began !== undefined && stats && Math.floor(stats.ctimeMs) > Date.parse(began);
  return wasWritten ? WAS_NOT_SCANNED : undefined;
}

/** Scans, and saves the new baseline when the ledger commits. `began` is when the open command started. */
export async function scanWorkspace(ledger: Ledger, began?: string, command?: string): Promise<Scanned> {
  const { checkout, nextSeq: at } = ledger;
  if (checkout.root === dirname(checkout.root) || isWithin(realPath(checkout.userHome), checkout.root)) {
    return {
      refusal: `${checkout.root} is a home or root folder, which is not scanned. Work in a project's folder.`,
    };
  }
  const old = ledger.baseline ?? Baseline.load(checkout);
  const walked = await walk(ledger, old ?? new Baseline(), began !== undefined);
  if (!walked) {
    ledger.afterCommit(() => Baseline.remove(checkout));
    return {
      refusal: `${checkout.root} has over ${SCAN_LIMITS.files} files. List the folders that need no undo in .gitignore.`,
    };
  }
  const { next, touched } = walked;
  const recorded = old ? recordedSince(ledger, old.seq) : new Map<string, RecordedChange[]>();
  next.seq = at;
  ledger.baseline = next;
  if (!old || touched.size > 0 || recorded.size > 0 || !old.ignoresAs(next))
    ledger.afterCommit(() => next.save(checkout));

  // A name that was another spelling of a scanned path cannot have been a second, ignored file.
  const respelled = new Set(
    [...touched].flatMap((path) =>
      old && old.indexOf(path) >= 0 && (stateIn(next, path) ?? ABSENT).kind === "absent"
        ? [foldName(path)]
        : [],
    ),
  );
  const changes: Change[] = [];
  for (const path of old ? new Set([...touched, ...recorded.keys()]) : []) {
    const after = stateIn(next, path);
    const isRespelled =
      respelled.has(foldName(path)) && old?.indexOf(path) === -1 && ledger.spellings.ignoresCase;
    const before = isRespelled ? ABSENT : old && after && stateBefore(checkout, old, path, after, began);
    if (!old || !before || !after) continue;
    if (began && old.ignoring.matched.get(path)) ledger.ignoredEarlier.add(path);
    for (const change of unrecordedParts({ path, before, after, at }, recorded.get(path))) {
      // A folder that became ignored or unignored has not changed. Nor has a file that a scan cannot read but
      // another capture recorded.
      const kinds = [change.before, change.after].map((state) =>
        sameContent(state, IGNORED_FOLDER) ? "folder" : state.kind,
      );
      const sameFolder = kinds.every((kind) => kind === "folder") && change.before.kind !== change.after.kind;
      if (!sameFolder && !(recorded.has(path) && kinds.includes("unknown"))) changes.push(change);
    }
  }
  if (began && old) markMovedIn(checkout, old, changes, { began: Date.parse(began), command });
  const repositories = next.paths.filter((path) => path.endsWith("/.git")).map(posix.dirname);
  return { changes, first: !old, repositories };
}
