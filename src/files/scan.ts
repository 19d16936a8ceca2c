/** Finds a workspace's changes since the baseline (its last scan). Needs no git, and never enters `.git`. */

import { lstatSync, readdirSync, type Stats } from "node:fs";
import { dirname, join, posix } from "node:path";
import { errno } from "../model/errors.js";
import { SCAN_LIMITS } from "../model/limits.js";
import { BlobBatch } from "../storage/blobs.js";
import { ifPresent, isTemporary } from "../storage/files.js";
import { WORKSPACE_FOLDER } from "../storage/layout.js";
import { isLinkedWorktree } from "../workspaces/git.js";
import { isWithin, realPath } from "../workspaces/root.js";
import { type RecordedChange, recordedSince, unrecordedParts } from "./attribution.js";
import { Baseline } from "./baseline.js";
import {
  ABSENT,
  type Change,
  type FileState,
  foldersAbove,
  IGNORED_FOLDER,
  isDerivedFolder,
  isRepository,
  isUncapturedRemoval,
  sameContent,
} from "./entries.js";
import { isIgnored, type Rules, rulesIn } from "./ignore-rules.js";
import { type Checkout, type Ledger, LongScan } from "./ledger.js";
import { fileSink, megabytes, NAME_HELD_SECRET, stateFrom, statsAt, uncaptured } from "./observe.js";

/** File times come from a clock that may be this far behind. */
const CLOCK_LAG_MS = 12;
const SPILL_BYTES = 32 * 1024 * 1024;
/** The most that a scan reads while it holds the ledger's lock: a second or two of work. */
const LOCKED_READING = { files: 2000, bytes: 128 * 1024 * 1024 };

const NESTED_WORKTREE: FileState = {
  ...IGNORED_FOLDER,
  reason: "it is a worktree, with checkpoints of its own",
};

/** The changes that the ledger has not recorded yet, or the reason that the workspace was not scanned. */
export type Scanned = { changes: Change[]; first: boolean; repositories: string[] } | { refusal: string };

interface Listed {
  path: string;
  stats: Stats;
  /** Set if the state is known without reading the file. */
  state?: FileState;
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

/** Yields every path, each folder before its contents. `stillWatched` overrides the ignore rules. */
function* list(
  { checkout, storedName }: Ledger,
  stillWatched: (folder: string) => boolean,
): Generator<Listed> {
  const { root, home } = checkout;
  const store = realPath(home.paths.root);
  const todo: { prefix: string; names: string[]; rules: Rules }[] = [
    { prefix: "", names: ifPresent(() => readdirSync(root)) ?? [], rules: [] },
  ];
  for (let folder = todo.pop(); folder; folder = todo.pop()) {
    const { prefix, names } = folder;
    const rules = rulesIn(root, prefix, (name) => names.includes(name), folder.rules);
    for (const name of names) {
      if (name[0] === "." && (name === WORKSPACE_FOLDER || isTemporary(name))) continue;
      const path = prefix + name;
      const stats = attempt(() => lstatSync(`${root}/${path}`));
      const stored = storedName(path);
      if (typeof stats === "string") {
        // Node mangles a name that is not UTF-8, so `lstat` reports the file as missing.
        const reason =
          stats !== "ENOENT"
            ? `it could not be read (${stats})`
            : name.includes("\ufffd") && "its name is not UTF-8";
        if (reason) yield { path: stored, stats: lstatSync(root), state: { kind: "unknown", reason } };
      } else if (stored !== path) yield { path: stored, stats, state: uncaptured(NAME_HELD_SECRET, stats) };
      else if (name[0] === "." && isRepository(name)) yield { path, stats, state: IGNORED_FOLDER };
      else if (stats.isDirectory()) {
        if (join(root, path) === store) continue;
        const inner =
          isDerivedFolder(name) || (isIgnored(rules, `${path}/`) && !stillWatched(path))
            ? undefined
            : attempt(() => readdirSync(`${root}/${path}`));
        const hasGit = Array.isArray(inner) && inner.includes(".git");
        if (hasGit && attempt(() => isLinkedWorktree(`${root}/${path}`)) === true) {
          yield { path, stats, state: NESTED_WORKTREE };
          continue;
        }
        if (Array.isArray(inner)) todo.push({ prefix: `${path}/`, names: inner, rules });
        if (typeof inner === "string")
          yield { path, stats, state: uncaptured(`it could not be read (${inner})`, stats) };
        else
          yield {
            path,
            stats,
            state: inner ? { kind: "folder", mode: stats.mode & 0o7777 } : IGNORED_FOLDER,
          };
      } else if (stats.size > SCAN_LIMITS.fileBytes) {
        yield { path, stats, state: uncaptured(`it is over ${megabytes(SCAN_LIMITS.fileBytes)}`, stats) };
      } else if (stats.size > SCAN_LIMITS.ignoredFileBytes && isIgnored(rules, path)) {
        const reason = `it is ignored, and over ${megabytes(SCAN_LIMITS.ignoredFileBytes)}`;
        yield { path, stats, state: uncaptured(reason, stats) };
      } else yield { path, stats };
    }
  }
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
  // A command that adds a folder to `.gitignore` may also have changed files in it, so it is still scanned.
  const stillWatched = (folder: string) =>
    duringCommand && old.indexOf(folder) >= 0 && !old.isUnknown(old.indexOf(folder));
  // Counting comes before reading, so that a tree over the limit is refused quickly and stores nothing.
  for (const entry of list(ledger, stillWatched)) {
    if (++count > SCAN_LIMITS.files) return undefined;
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
    if (state.kind !== "absent") next.add(entry.path, entry.stats, state, startedAt);
    touched.add(entry.path);
    if (ledger.blobs.bytes >= SPILL_BYTES) await ledger.spill();
  }
  for (const [index, path] of old.paths.entries()) if (!visited[index]) touched.add(path);
  return { next, touched };
}

/** Returns a path's state with any other hard link, or undefined if a parent folder was not scanned. */
function stateIn(baseline: Baseline, path: string): FileState | undefined {
  const index = baseline.indexOf(path);
  if (index < 0) {
    const hidden = foldersAbove(path).some((folder) => baseline.isUnknown(baseline.indexOf(folder)));
    return hidden ? undefined : ABSENT;
  }
  const state = baseline.state(index);
  return state.kind === "file" && state.inode ? { ...state, linkedTo: baseline.otherName(index) } : state;
}

/**
 * Flags files that may be the only copy of content that was never saved: a file older than the command (as
 * after `mv`), and any new file if unsaved content was removed (as after `gzip`, or `tar` and `rm`).
 */
function markMovedIn({ root }: Checkout, old: Baseline, changes: Change[], began: number): void {
  const hasUncapturedRemoval = changes.some(isUncapturedRemoval);
  let captured: Set<string> | undefined;
  for (const change of changes) {
    const { path, before, after } = change;
    if (after.kind !== "file" || before.kind === "unknown") continue;
    const stats = statsAt(root, path);
    const older =
      stats && stats.birthtimeMs > 0 && stats.birthtimeMs < began - CLOCK_LAG_MS && !old.hadInode(stats.ino);
    if (!older && !(hasUncapturedRemoval && before.kind === "absent")) continue;
    captured ??= new Set(old.blobs());
    if (!captured.has(after.blob)) change.movedIn = true;
  }
}

/** Scans, and saves the new baseline when the ledger commits. `began` is when the open command started. */
export async function scanWorkspace(ledger: Ledger, began?: string): Promise<Scanned> {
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
  if (!old || touched.size > 0 || recorded.size > 0) ledger.afterCommit(() => next.save(checkout));

  const changes: Change[] = [];
  for (const path of old ? new Set([...touched, ...recorded.keys()]) : []) {
    const before = old && stateIn(old, path);
    const after = stateIn(next, path);
    if (!before || !after) continue;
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
  if (began && old) markMovedIn(checkout, old, changes, Date.parse(began));
  const repositories = next.paths.filter((path) => path.endsWith("/.git")).map(posix.dirname);
  return { changes, first: !old, repositories };
}
