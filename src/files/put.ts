/** Bringing paths in a workspace from one state to another. */
import {
  chmodSync,
  closeSync,
  constants,
  fdatasyncSync,
  lchownSync,
  linkSync,
  mkdirSync,
  openSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/ids.js";
import { createAsync, flushFolders, forEachLimited } from "../storage/async-fs.js";
import { renameOver, temporaryIn, writeAtomically } from "../storage/files.js";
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
import { ifReadable, observe, statsAt } from "./observe.js";

/** What is there this instant, without keeping it. */
export const glance = (ledger: Ledger, path: string): FileState =>
  observe(ledger.checkout.root, path, sha256);

/** A file with several names is written in place, so that they stay one file: but only the very file that was captured. */
export const isInPlace = (from: FileState, to: FileState): boolean =>
  from.kind === "file" && to.kind === "file" && from.inode !== undefined && from.inode === to.inode;

function replaceWith(path: string, make: (temporary: string) => void): void {
  const temporary = temporaryIn(dirname(path));
  try {
    make(temporary);
    renameOver(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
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
  else if (file.linkedTo !== undefined && sameState(glance(ledger, file.linkedTo), file)) {
    const other = join(root, file.linkedTo);
    replaceWith(absolute, (temporary) => linkSync(other, temporary));
  } else {
    // A file gets its name only when it is whole and on disk. Half of one could not be told from a person's edit.
    const adopt = keepingOwner(root, path);
    if (built) renameOver(built, absolute);
    else writeAtomically(absolute, ledger.blobs.read(file.blob), { flush: home.flush, mode: file.mode });
    adopt(file.mode);
  }
}

/** Root would otherwise take a path from its owner, or from the owner of its folder. Changing the owner clears set-id bits. */
function keepingOwner(root: string, path: string): (mode: number) => void {
  const owner = process.getuid?.() === 0 ? (statsAt(root, path) ?? statsAt(root, dirname(path))) : undefined;
  return (mode) => {
    if (!owner || owner.uid + owner.gid === 0) return;
    lchownSync(join(root, path), owner.uid, owner.gid);
    chmodSync(join(root, path), mode);
  };
}

/** An agent may leave a folder that its owner cannot write, as Go's module cache is. It is opened for the moment. */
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

/** `built` is a temporary file that holds the new content already. */
function put(ledger: Ledger, { path, before, after }: Change, built?: string): void {
  const absolute = join(ledger.checkout.root, path);
  const now = glance(ledger, path);
  // Writing one name of a file has written its others.
  if (sameState(now, after)) return;
  if (!sameState(now, before)) {
    throw new TurnlogError(
      "conflict",
      `${path} changed while turnlog was at work, so no file was changed. Try again.`,
    );
  }
  const { root } = ledger.checkout;
  inWritableFolder(root, path, () => {
    if (after.kind === "file") putFile(ledger, path, now, after, built);
    else if (after.kind === "link")
      replaceWith(absolute, (temporary) => symlinkSync(after.target, temporary));
    else if (after.kind === "absent") (now.kind === "folder" ? rmdirSync : unlinkSync)(absolute);
    else if (after.kind === "folder") {
      const adopt = keepingOwner(root, path);
      if (now.kind !== "folder") mkdirSync(absolute);
      chmodSync(absolute, after.mode);
      adopt(after.mode);
    }
  });
}

/** A rename can replace a file or a link, but a folder must go, or be made, in a step of its own. */
export const passesThroughAbsent = ({ before, after }: Change): boolean =>
  (before.kind === "folder") !== (after.kind === "folder");

/** New files may be a whole tree that was removed, so they wait for the disk together. */
async function create(ledger: Ledger, change: Change): Promise<void> {
  const { root, home } = ledger.checkout;
  const { path, after } = change;
  const folder = glance(ledger, dirname(path));
  if (after.kind !== "file" || folder.kind !== "folder" || !(folder.mode & 0o200)) return put(ledger, change);
  const temporary = temporaryIn(dirname(join(root, path)));
  try {
    await createAsync(temporary, ledger.blobs.read(after.blob), home.flush, after.mode);
    put(ledger, change, temporary);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Makes the changes: what must go, from the inside out, then what must come, from the outside in. */
export async function putAll(ledger: Ledger, changes: Change[]): Promise<void> {
  const sorted = changes.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  for (const change of sorted.toReversed()) {
    if (change.after.kind === "absent" || passesThroughAbsent(change))
      put(ledger, { ...change, after: ABSENT });
  }
  const coming = sorted
    .filter(({ after }) => after.kind !== "absent")
    .map((change) => (passesThroughAbsent(change) ? { ...change, before: ABSENT } : change));
  const isNew = ({ before, after }: Change) =>
    before.kind === "absent" && after.kind === "file" && after.inode === undefined;
  for (const change of coming) if (!isNew(change)) put(ledger, change);
  await forEachLimited(coming.filter(isNew), (change) => create(ledger, change));
  await flushNames(ledger, changes);
}

export async function flushNames({ checkout: { root, home } }: Ledger, changes: Change[]): Promise<void> {
  const folders = home.flush ? [...new Set(changes.map(({ path }) => dirname(path)))] : [];
  await flushFolders(
    folders
      .filter((folder) => ifReadable(() => statsAt(root, folder))?.isDirectory())
      .map((folder) => join(root, folder)),
  );
}
