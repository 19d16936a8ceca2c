/** Decompresses Zstandard files into an unlinked temporary file, so memory use does not grow with size. */
import { closeSync, writeFileSync } from "node:fs";
import { errno, messageOf, TurnlogError } from "../../model/errors.js";
import { FileView } from "../../storage/file-view.js";
import { openCreating, removeFile, temporaryIn } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";

const MAGIC = Buffer.from("28b52ffd", "hex");
const CHUNK_BYTES = 64 * 1024;
/** Real transcripts compress 5 to 50 times. A file that expands more than this is a decompression bomb. */
const MAX_RATIO = 1000;
const ALWAYS_ALLOWED_BYTES = 64 * 1024 * 1024;

export const isCompressed = (view: FileView): boolean => view.bytes(0, MAGIC.length).equals(MAGIC);

/** Decompresses a file, or at least its first `enough` bytes. The caller closes the returned view. */
export type Unpacker = (packed: FileView, enough?: number) => FileView;

export async function loadUnpacker(home: Home): Promise<Unpacker> {
  const fzstd = await import("fzstd");
  return (packed, enough = Number.POSITIVE_INFINITY) => unpackWith(fzstd, home, packed, enough);
}

export const decompress = async (home: Home, packed: FileView, enough?: number): Promise<FileView> =>
  (await loadUnpacker(home))(packed, enough);

function unpackWith(
  { Decompress }: typeof import("fzstd"),
  home: Home,
  packed: FileView,
  enough: number,
): FileView {
  const temporary = temporaryIn(home.paths.staging);
  const fd = openCreating(temporary, "wx");
  let written = 0;
  const stream = new Decompress((bytes) => {
    written += bytes.length;
    if (written > Math.max(ALWAYS_ALLOWED_BYTES, packed.size * MAX_RATIO)) {
      const message = `${packed.path} unpacks to over ${MAX_RATIO} times its size. If it is a transcript, unpack it with zstd and import that.`;
      throw new TurnlogError("too_large", message);
    }
    writeFileSync(fd, bytes);
  });
  try {
    for (let at = 0; at < packed.size && written < enough; at += CHUNK_BYTES)
      stream.push(packed.bytes(at, CHUNK_BYTES), at + CHUNK_BYTES >= packed.size);
    return new FileView(temporary);
  } catch (cause) {
    if (cause instanceof TurnlogError || errno(cause) !== undefined) throw cause;
    const message = `${packed.path} cannot be unpacked (${messageOf(cause)}). It is cut short or damaged: copy it again.`;
    throw new TurnlogError("bad_input", message, { cause });
  } finally {
    closeSync(fd);
    removeFile(temporary);
  }
}
