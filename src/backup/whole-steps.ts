/**
 * A transcript may store what its steps repeat only once, which needs a newer format of store. On a remote,
 * steps are whole. So a pull never raises a store's format, and two machines' copies still have the same bytes.
 */
import { closeSync, rmSync, writeFileSync } from "node:fs";
import { isSharing } from "../sessions/shared-steps.js";
import { CODECS, items, type TranscriptFile } from "../sessions/transcript.js";
import { type FileView, viewing } from "../storage/file-view.js";
import { ifPresent, openCreating, temporaryIn } from "../storage/files.js";
import type { Home } from "../storage/home.js";

const FIELD = Buffer.from("shared");

/** Copies the transcript to `path`, unless its steps are whole already. Gives whether it did. */
function copyWithWholeSteps(view: FileView, { format }: TranscriptFile, path: string): boolean {
  const sharing = new Set<number>();
  for (const item of CODECS[format].read(view, 0, view.size, FIELD))
    if (item.kind === "record" && isSharing(Object(item.record))) sharing.add(item.offset);
  if (sharing.size === 0) return false;
  const fd = openCreating(path, "wx");
  try {
    let done = 0;
    const copyUpTo = (offset: number) => {
      for (const piece of view.pieces(done, offset)) writeFileSync(fd, piece);
    };
    for (const item of items(view, format)) {
      if (item.kind !== "record" || !sharing.has(item.offset)) continue;
      copyUpTo(item.offset);
      writeFileSync(fd, CODECS[format].encode(item.record));
      done = item.end;
    }
    copyUpTo(view.size);
    return true;
  } finally {
    closeSync(fd);
  }
}

/** Gives `use` a file with the transcript as a remote has it, which is most often the transcript itself. */
export async function withWholeSteps<T>(
  home: Home,
  file: TranscriptFile | undefined,
  use: (path: string | undefined) => Promise<T>,
): Promise<T> {
  const path = temporaryIn(home.paths.staging);
  try {
    const copied =
      file && ifPresent(() => viewing(file.path, (view) => copyWithWholeSteps(view, file, path)));
    return await use(copied ? path : file?.path);
  } finally {
    rmSync(path, { force: true });
  }
}
