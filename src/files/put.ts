/** Applies planned changes to the files, links and folders of a workspace. */

import {
  chmodSync,
  closeSync,
  constants,
  fdatasyncSync,
  lchownSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmdirSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { errno, TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/ids.js";
import { createAsync, flushFolders, forEachLimited } from "../storage/async-fs.js";
import {
  ifReadable,
  removeFile,
  renameOver,
  temporaryIn,
  whenReleased,
  writeAtomically,
} from "../storage/files.js";
import { workspaceLayout } from "../storage/layout.js";
import { foldName, Spellings } from "../workspaces/spelling.js";
import {
  ABSENT,
  type Change,
  type FileState,
  modeOf,
  type RegularFile,
  sameContent,
  sameState,
} from "./entries.js";
import type { Ledger } from "./ledger.js";
import { observe, statsAt } from "./observe.js";

/** Returns the state of whatever answers to a path, in any spelling. The content is hashed, but not stored. */
export const peekState = (ledger: Ledger, path: string): FileState =>
  observe(ledger.checkout.root, path, sha256);

/** Whether to overwrite in place to preserve hard links. The inode must be the one that was captured. */
export const isInPlace = (from: FileState, to: FileState): boolean =>
  from.kind === "file" && to.kind === "file" && from.inode !== undefined && from.inode === to.inode;

function replaceWith(path: string, make: (temporary: string) => void): void {
  const temporary = temporaryIn(dirname(path));
  try {
    make(temporary);
    renameOver(temporary, path);
  } finally {
    removeFile(temporary);
  }
}

/** Whether symbolic links can be made. FAT has none, and Windows needs Developer Mode or an administrator. */
export function canMakeLinks({ checkout }: Ledger): boolean {
  const probe = temporaryIn(workspaceLayout(checkout.root).folder);
  try {
    symlinkSync("nowhere", probe);
    unlinkSync(probe);
    return true;
  } catch (error) {
    if (errno(error) === undefined) throw error;
    // Any other failure is about the probe's folder, and says nothing of links.
    return !["EPERM", "ENOSYS", "ENOTSUP"].includes(errno(error) ?? "");
  }
}

function putFile(ledger: Ledger, path: string, now: FileState, file: RegularFile, built?: string): void {
  const { root, home } = ledger.checkout;
  const absolute = join(root, path);
  const sameFile = now.kind === "file" && (now.inode === undefined || isInPlace(now, file));
  if (isInPlace(now, file) && !sameContent(now, file)) {
    const bytes = ledger.blobs.read(file.blob);
    if (!((modeOf(now) ?? 0) & 0o200)) chmodSync(absolute, file.mode | 0o200);
    const fd = openSync(absolute, constants.O_WRONLY | constants.O_TRUNC | (constants.O_NOFOLLOW ?? 0));
    try {
      writeFileSync(fd, bytes);
      if (home.flush) fdatasyncSync(fd);
    } finally {
      closeSync(fd);
    }
  }
  if (isInPlace(now, file) || (sameFile && sameContent(now, file))) chmodSync(absolute, file.mode);
  else if (file.linkedTo !== undefined && sameState(peekState(ledger, file.linkedTo), file)) {
    const other = join(root, file.linkedTo);
    replaceWith(absolute, (temporary) => linkSync(other, temporary));
  } else {
    // Rename only a complete, flushed file into place: a partial one would look like a user's edit.
    const adopt = keepingOwner(root, path);
    // Windows does not replace a read-only file.
    if (process.platform === "win32" && now.kind === "file" && !(now.mode & 0o200))
      chmodSync(absolute, 0o666);
    if (built) renameOver(built, absolute);
    else writeAtomically(absolute, ledger.blobs.read(file.blob), { flush: home.flush, mode: file.mode });
    adopt(file.mode);
  }
}

/**
 * Returns a function to call after `path` is written. If this process runs as root, the function gives the
 * path its previous owner, or its folder's owner if it is new. It then sets the mode again, because changing
 * the owner clears the set-id bits.
 */
function keepingOwner(root: string, path: string): (mode: number) => void {
  const owner = process.getuid?.() === 0 ? (statsAt(root, path) ?? statsAt(root, dirname(path))) : undefined;
  return (mode) => {
    if (!owner || owner.uid + owner.gid === 0) return;
    lchownSync(join(root, path), owner.uid, owner.gid);
    chmodSync(join(root, path), mode);
  };
}

/** Runs `work` with the path's folder temporarily writable. Go's module cache, for one, is read-only. */
function inWritableFolder(root: string, path: string, work: () => void): void {
  const folder = dirname(path);
  const mode = (statsAt(root, folder)?.mode ?? 0o200) & 0o7777;
  const closed = !(mode & 0o200);
  if (closed) chmodSync(join(root, folder), mode | 0o200);
  try {
    work();
  } finally {
    if (closed) chmodSync(join(root, folder), mode);
  }
}

/** Applies one change. `built` is a temporary file that already has the new content. */
function put(ledger: Ledger, { path, before, after }: Change, built?: string): void {
  const { root } = ledger.checkout;
  const absolute = join(root, path);
  const now = peekState(ledger, path);
  // A hard-linked file may already have been written through another of its paths.
  if (sameState(now, after)) return;
  if (!sameState(now, before)) {
    const message = `${path} changed while turnlog was at work, so no file was changed. Try again.`;
    throw new TurnlogError("conflict", message);
  }
  inWritableFolder(root, path, () => {
    if (after.kind === "file") putFile(ledger, path, now, after, built);
    else if (after.kind === "link")
      replaceWith(absolute, (temporary) => symlinkSync(after.target, temporary));
    else if (after.kind === "absent")
      whenReleased(() => (now.kind === "folder" ? rmdirSync : unlinkSync)(absolute));
    else if (after.kind === "folder") {
      const adopt = keepingOwner(root, path);
      if (now.kind !== "folder") mkdirSync(absolute);
      chmodSync(absolute, after.mode);
      adopt(after.mode);
    }
  });
}

/** Whether a change must delete the path first: a rename cannot swap a folder with a file or link. */
export const passesThroughAbsent = ({ before, after }: Change): boolean =>
  (before.kind === "folder") !== (after.kind === "folder");

/** Creates a file asynchronously, so that the flushes overlap when a whole deleted tree is restored. */
async function create(ledger: Ledger, change: Change): Promise<void> {
  const { root, home } = ledger.checkout;
  const { path, after } = change;
  const folder = peekState(ledger, dirname(path));
  if (after.kind !== "file" || folder.kind !== "folder" || !(folder.mode & 0o200)) return put(ledger, change);
  const temporary = temporaryIn(dirname(join(root, path)));
  try {
    await createAsync(temporary, ledger.blobs.read(after.blob), home.flush, after.mode);
    put(ledger, change, temporary);
  } finally {
    removeFile(temporary);
  }
}

/** Returns, for each new path that differs only in spelling from a removed one of its kind, that removal. */
export function respellingsIn(changes: Change[]): Map<Change, Change> {
  const removals = new Map(
    changes.flatMap((change) => (change.after.kind === "absent" ? [[foldName(change.path), change]] : [])),
  );
  return new Map(
    changes.flatMap((change) => {
      const removal = change.before.kind === "absent" ? removals.get(foldName(change.path)) : undefined;
      return removal?.before.kind === change.after.kind ? [[change, removal]] : [];
    }),
  );
}

/**
 * Renames paths to another spelling of their name, parents first, so that no file is ever missing and a folder
 * keeps its other files. Returns, for each new path that is now there, the state that it should be in.
 */
function respell(ledger: Ledger, respellings: [Change, Change][]): Map<Change, FileState> {
  const { root } = ledger.checkout;
  for (const [{ path }, removal] of respellings) {
    const oldName = basename(removal.path);
    if (oldName !== basename(path)) renameOver(join(root, dirname(path), oldName), join(root, path));
  }
  // Linux's own drivers ignore such a rename. There the path is removed, to be made again.
  const spellings = new Spellings(root);
  const states = new Map<Change, FileState>();
  for (const [change, { path, before }] of respellings.toReversed()) {
    const isKept = () => before.kind === "folder" && readdirSync(join(root, path)).length > 0;
    if (spellings.onDisk(change.path) === change.path || isKept()) states.set(change, before);
    else put(ledger, { ...change, path, before, after: ABSENT });
  }
  return states;
}

/** Applies the changes: first removals, deepest first, then respellings, then everything else, parents first. */
export async function putAll(ledger: Ledger, changes: Change[]): Promise<void> {
  const { root } = ledger.checkout;
  ledger.spellings = new Spellings(root);
  const sorted = changes.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  // Only where the disk takes the two spellings for one name does the new path answer already.
  const respellings = [...respellingsIn(sorted)].filter(([{ path }]) => statsAt(root, path));
  const respelled = new Set(respellings.flat());
  for (const change of sorted.toReversed()) {
    const isRemoved = change.after.kind === "absent" || passesThroughAbsent(change);
    if (isRemoved && change.before.kind !== "absent" && !respelled.has(change))
      put(ledger, { ...change, after: ABSENT });
  }
  const renamed = respell(ledger, respellings);
  const coming = sorted
    .filter(({ after }) => after.kind !== "absent")
    .map((change) => ({
      ...change,
      before: renamed.get(change) ?? (passesThroughAbsent(change) ? ABSENT : change.before),
    }));
  const isNew = ({ before, after }: Change) =>
    before.kind === "absent" && after.kind === "file" && after.inode === undefined;
  for (const change of coming) if (!isNew(change)) put(ledger, change);
  await forEachLimited(coming.filter(isNew), (change) => create(ledger, change));
  await flushNames(ledger, changes);
}

export async function flushNames({ checkout: { root, home } }: Ledger, changes: Change[]): Promise<void> {
  const folders = home.flush ? [...new Set(changes.map(({ path }) => dirname(path)))] : [];
  const present = folders.filter((folder) => ifReadable(() => statsAt(root, folder))?.isDirectory());
  await flushFolders(present.map((folder) => join(root, folder)));
}
