/** Formats file changes as a patch for `git apply`: text in any encoding, binaries, modes and links. */

import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import type { SecretFinder } from "../model/text.js";
import { MASK } from "../secrets/mask.js";
import { lineMasker } from "../secrets/masker.js";
import type { BlobBatch } from "../storage/blobs.js";
import { ABSENT, type Change, type FileState, isCaptured } from "./entries.js";
import { isBinary, type LineEdit, lineEdits, toLines } from "./line-diff.js";

const CONTEXT = 3;
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

export function contentOf(state: FileState, blobs: BlobBatch): Buffer {
  return state.kind === "file"
    ? blobs.read(state.blob)
    : Buffer.from(state.kind === "link" ? state.target : "");
}

function gitMode(state: FileState): string | undefined {
  if (state.kind === "link") return "120000";
  return state.kind === "file" ? (state.mode & 0o100 ? "100755" : "100644") : undefined;
}

/** Returns a file name's UTF-8 bytes as Latin-1 text, quoted for a git patch if any byte needs escaping. */
export function quoted(name: string): string {
  const bytes = Buffer.from(name).toString("latin1");
  const escaped = bytes.replace(
    /["\\]|[^ -~\x80-\xff]/g,
    (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  return escaped === bytes ? bytes : `"${escaped}"`;
}

function binaryBody(bytes: Buffer): string {
  const packed = deflateSync(bytes);
  let body = `GIT binary patch\nliteral ${bytes.length}\n`;
  for (let at = 0; at < packed.length; at += 52) {
    const length = Math.min(52, packed.length - at);
    const row = Buffer.concat([packed.subarray(at, at + length)], Math.ceil(length / 4) * 4);
    body += String.fromCharCode(length <= 26 ? 64 + length : 70 + length);
    for (let word = 0; word < row.length; word += 4) {
      for (let power = 85 ** 4; power >= 1; power /= 85)
        body += BASE85[Math.floor(row.readUInt32BE(word) / power) % 85];
    }
    body += "\n";
  }
  return `${body}\n`;
}

function hunks(old: string[], changed: string[], mask = (line: string) => line): string {
  const groups: LineEdit[][] = [];
  for (const edit of lineEdits(old, changed)) {
    const group = groups.at(-1);
    if (group && edit.from - (group.at(-1)?.to ?? 0) <= 2 * CONTEXT) group.push(edit);
    else groups.push([edit]);
  }
  const marked = (sign: string, lines: string[]) =>
    lines
      .map(mask)
      .map((line) => (line.endsWith("\n") ? sign + line : `${sign}${line}\n\\ No newline at end of file\n`))
      .join("");
  const range = (start: number, count: number) =>
    count === 1 ? `${start + 1}` : `${count === 0 ? start : start + 1},${count}`;
  let drift = 0;
  return groups
    .map((group) => {
      const start = Math.max(0, (group[0]?.from ?? 0) - CONTEXT);
      const end = Math.min(old.length, (group.at(-1)?.to ?? 0) + CONTEXT);
      let body = "";
      let at = start;
      let growth = 0;
      for (const { from, to, lines } of group) {
        body += marked(" ", old.slice(at, from)) + marked("-", old.slice(from, to)) + marked("+", lines);
        at = to;
        growth += lines.length - (to - from);
      }
      const head = `@@ -${range(start, end - start)} +${range(start + drift, end - start + growth)} @@\n`;
      drift += growth;
      return head + body + marked(" ", old.slice(at, end));
    })
    .join("");
}

function filePatch(
  path: string,
  before: FileState,
  after: FileState,
  blobs: BlobBatch,
  find?: SecretFinder,
): string {
  const oldMode = gitMode(before);
  const newMode = gitMode(after);
  if (oldMode && newMode && before.kind !== after.kind) {
    return filePatch(path, before, ABSENT, blobs, find) + filePatch(path, ABSENT, after, blobs, find);
  }
  const old = contentOf(before, blobs);
  const changed = contentOf(after, blobs);
  if (oldMode === newMode && old.equals(changed)) return "";

  const a = quoted(`a/${path}`);
  const b = quoted(`b/${path}`);
  let head = `diff --git ${a} ${b}\n`;
  if (!oldMode) head += `new file mode ${newMode}\n`;
  else if (!newMode) head += `deleted file mode ${oldMode}\n`;
  else if (oldMode !== newMode) head += `old mode ${oldMode}\nnew mode ${newMode}\n`;
  if (old.equals(changed)) return head;

  const binary = isBinary(old) || isBinary(changed);
  if (binary || before.kind === "link") {
    const id = (mode: string | undefined, bytes: Buffer) =>
      mode ? createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex") : "0".repeat(40);
    head += `index ${id(oldMode, old)}..${id(newMode, changed)}${oldMode === newMode ? ` ${oldMode}` : ""}\n`;
  }
  if (binary && find?.(changed.toString("latin1")).length)
    return `${head}GIT binary patch\nliteral ${changed.length}\n${MASK}\n\n`;
  if (binary) return head + binaryBody(changed);
  // A tab ends a name that has a space in it.
  const label = (mode: string | undefined, name: string) =>
    mode ? name + (name.includes(" ") ? "\t" : "") : "/dev/null";
  const mask = find && lineMasker([old, changed], "latin1", find);
  return `${head}--- ${label(oldMode, a)}\n+++ ${label(newMode, b)}\n${hunks(toLines(old), toLines(changed), mask)}`;
}

/** Builds the patch. With `find`, secrets are masked: the hunks are the same, but are only for display. */
export function patchOf(changes: Change[], blobs: BlobBatch, find?: SecretFinder): Buffer {
  const patches = changes
    .filter(isCaptured)
    .map(({ path, before, after }) => filePatch(path, before, after, blobs, find));
  return Buffer.concat(patches.map((patch) => Buffer.from(patch, "latin1")));
}
