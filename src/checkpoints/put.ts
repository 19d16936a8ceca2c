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
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../storage/blobs.js";
import { flushFolder, ifPresent, temporaryIn, writeAtomically } from "../storage/files.js";
import { ABSENT, type Change, type FileState, type RegularFile, sameContent, sameState } from "./entries.js";
import type { Ledger } from "./ledger.js";
import { observe, statsAt } from "./observe.js";

/** What is there this instant, without keeping it. */
export const glance = (ledger: Ledger, path: string): FileState => observe(ledger.site.root, path, sha256);

/** A file with several names is written in place, so that they stay one file: but only the very file that was captured. */
export const isInPlace = (from: FileState, to: FileState): boolean =>
  from.kind === "file" && to.kind === "file" && from.inode !== undefined && from.inode === to.inode;

function replaceWith(path: string, make: (temporary: string) => void): void {
  const temporary = temporaryIn(dirname(path));
  try {
    make(temporary);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}

function putFile(ledger: Ledger, path: string, now: FileState, file: RegularFile): void {
  const { root, home } = ledger.site;
  const absolute = join(root, path);
  const sameFile = now.kind === "file" && (now.inode === undefined || isInPlace(now, file));
  if (isInPlace(now, file) && !sameContent(now, file)) {
    const bytes = ledger.blobs.read(file.blob);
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
    // A file is replaced whole, so that no kill leaves half of it. Root would otherwise take it from its owner.
    const owner =
      process.getuid?.() === 0 ? (statsAt(root, path) ?? statsAt(root, dirname(path))) : undefined;
    writeAtomically(absolute, ledger.blobs.read(file.blob), { flush: home.flush, mode: file.mode });
    if (owner && owner.uid + owner.gid > 0) lchownSync(absolute, owner.uid, owner.gid);
  }
}

function put(ledger: Ledger, { path, before, after }: Change): void {
  const absolute = join(ledger.site.root, path);
  const now = glance(ledger, path);
  // Writing one name of a file has written its others.
  if (sameState(now, after)) return;
  if (!sameState(now, before)) {
    throw new TurnlogError(
      "conflict",
      `${path} changed while turnlog was at work, so no file was changed. Try again.`,
    );
  }
  if (after.kind === "file") putFile(ledger, path, now, after);
  else if (after.kind === "link") replaceWith(absolute, (temporary) => symlinkSync(after.target, temporary));
  else if (after.kind === "absent") now.kind === "folder" ? rmdirSync(absolute) : rmSync(absolute);
  else if (after.kind === "folder") {
    if (now.kind !== "folder") mkdirSync(absolute);
    chmodSync(absolute, after.mode);
  }
}

/** A rename can replace a file or a link, but a folder must go, or be made, in a step of its own. */
export const passesThroughAbsent = ({ before, after }: Change): boolean =>
  (before.kind === "folder") !== (after.kind === "folder");

/** Makes the changes: what must go, from the inside out, then what must come, from the outside in. */
export function putAll(ledger: Ledger, changes: Change[]): void {
  const sorted = changes.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  for (const change of sorted.toReversed()) {
    if (change.after.kind === "absent" || passesThroughAbsent(change))
      put(ledger, { ...change, after: ABSENT });
  }
  // A folder that its owner cannot write gets that mode last, once it is filled.
  const opened = (state: FileState): FileState =>
    state.kind === "folder" ? { ...state, mode: state.mode | 0o700 } : state;
  for (const change of sorted.filter(({ after }) => after.kind !== "absent")) {
    put(ledger, {
      ...change,
      before: passesThroughAbsent(change) ? ABSENT : change.before,
      after: opened(change.after),
    });
  }
  for (const change of sorted.toReversed()) {
    if (!sameState(change.after, opened(change.after)))
      put(ledger, { ...change, before: opened(change.after) });
  }
  if (!ledger.site.home.flush) return;
  for (const folder of new Set(changes.map(({ path }) => dirname(join(ledger.site.root, path))))) {
    ifPresent(() => flushFolder(folder));
  }
}
