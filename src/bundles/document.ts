/** Writing an export that is one file for people to read. */
import { lstatSync, writeFileSync } from "node:fs";
import { viewing } from "../storage/file-view.js";
import { writeAtomically } from "../storage/files.js";
import { inTheWay } from "./folder.js";

/** The first line. It is a comment in HTML and in Markdown, and tells a later export whose file this is. */
const mark = (id: string) => `<!-- turnlog export of session ${id} -->\n`;

/** Writes `text` as it comes. It takes the place of an earlier export of session `id`, or of `unmaskedId`. */
export function writeDocument(
  path: string,
  text: Iterable<string>,
  id: string,
  unmaskedId: string,
  { dryRun = false } = {},
): void {
  const there = lstatSync(path, { throwIfNoEntry: false });
  const start = there?.isFile()
    ? viewing(path, (view) => view.bytes(0, Math.min(view.size, 128)).toString())
    : "";
  if (there && !start.startsWith(mark(id)) && !start.startsWith(mark(unmaskedId))) {
    throw inTheWay(path, "is not this session's, or is masked in another way");
  }
  if (dryRun) {
    // The text is still made, since that finds the blobs that are missing.
    for (const _piece of text);
    return;
  }
  const write = (fd: number) => {
    writeFileSync(fd, mark(id));
    for (const piece of text) writeFileSync(fd, piece);
  };
  writeAtomically(path, write, { flush: true });
}
