/**
 * Packing a transcript with its blobs, and unpacking it. At every instant one whole copy exists. A plain
 * transcript never depends on a pack, so a pack can be removed with its session and nothing else.
 */
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { tryReadBlob } from "../storage/blobs.js";
import { viewing } from "../storage/file-view.js";
import { flushFolder, ifPresent, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { sharingNow } from "../storage/lock.js";
import { type Pack, PackWriter, readingPack } from "../storage/pack.js";
import { blobsIn, PACKED } from "../storage/packed-log.js";
import { markChanged } from "./changes.js";
import { items, type TranscriptFile } from "./transcript.js";

export const isPacked = ({ path }: TranscriptFile): boolean => !existsSync(path) && existsSync(path + PACKED);

/** Whether a plain transcript lies beside a pack, and does not begin with what that holds. A crash never leaves that. */
export function hidesPack({ path }: TranscriptFile): boolean {
  const differs = (pack: Pack) => {
    const log = pack.entries[0] && pack.read(pack.entries[0]);
    return log !== undefined && !viewing(path, (view) => view.bytes(0, log.length).equals(log));
  };
  return existsSync(path) && (ifPresent(() => readingPack(path + PACKED, differs)) ?? false);
}

function refuse(file: TranscriptFile, why: string): never {
  throw new TurnlogError("damaged", `Session ${file.id} was not packed: ${why}. Repair it first.`, {
    hint: { to: "repair", id: file.id },
  });
}

/** The blobs that a sound transcript refers to, in the order of their use, but for those whose loss a repair has recorded. */
function blobsOf(file: TranscriptFile): Set<string> {
  const hashes = new Set<string>();
  viewing(file.path, (view) => {
    for (const item of items(view, file.format)) {
      if (item.kind !== "record") refuse(file, "its transcript is damaged");
      for (const hash of item.record.blobs ?? []) hashes.add(hash);
      if (item.record.type === "repair") for (const hash of item.record.lostBlobs) hashes.delete(hash);
    }
  });
  return hashes;
}

/**
 * The caller holds the session's lock, is keeping blobs, and has raised the store's format. The loose
 * blobs stay, since other logs may need them.
 */
export function packTranscript(home: Home, file: TranscriptFile): void {
  const { paths } = home;
  const write = (fd: number) => {
    const pack = new PackWriter(fd);
    viewing(file.path, (view) => pack.add(basename(file.path), view.pieces(), { mtimeMs: view.mtimeMs }));
    for (const hash of blobsOf(file)) {
      const bytes = tryReadBlob(home, hash);
      if (typeof bytes === "string") refuse(file, `blob ${hash} is ${bytes}`);
      pack.add(hash, [bytes]);
    }
    pack.finish();
  };
  unpackTranscript(home, file);
  markChanged(home, file.id);
  // The plain file is about to go, so this is flushed whatever durability was asked for.
  writeAtomically(file.path + PACKED, write, { flush: true, staging: paths.staging });
  for (const path of [file.path, paths.usage(file.id), paths.importState(file.id)])
    rmSync(path, { force: true });
  flushFolder(paths.sessions);
}

/** Gives each blob in the session's pack, if it has one, a file of its own. The caller is keeping blobs. */
export function loosenBlobs({ paths }: Home, file: TranscriptFile): void {
  const loosen = () =>
    readingPack(file.path + PACKED, (pack) => {
      for (const entry of blobsIn(pack)) {
        const bytes = pack.read(entry);
        const path = paths.blob(entry.name);
        if (bytes && !ifPresent(() => readFileSync(path).equals(bytes)))
          writeAtomically(path, bytes, { flush: true, staging: paths.staging });
      }
    });
  if (isPacked(file)) ifPresent(loosen);
}

/** How to read each blob in the pack of the transcript at `path`, which may be another store's. A damaged one is empty. */
export function packedBlobs(path: string): Map<string, () => Buffer> {
  const entries = existsSync(path) ? [] : (ifPresent(() => readingPack(path + PACKED, blobsIn)) ?? []);
  return new Map(
    entries.map((entry) => [
      entry.name,
      () => readingPack(path + PACKED, (pack) => pack.read(entry) ?? Buffer.alloc(0)),
    ]),
  );
}

/** Makes the transcript a plain file again, if it is not one. The caller holds the session's lock. Gives whether it was packed. */
export function unpackTranscript(home: Home, file: TranscriptFile): boolean {
  const { paths } = home;
  if (!existsSync(file.path + PACKED)) return false;
  if (hidesPack(file)) {
    const message = `${file.path} was made beside ${file.path}${PACKED}, and hides it. Move the first out of the store, and import it under a new name.`;
    throw new TurnlogError("conflict", message, { hint: "as-name" });
  }
  const packed = isPacked(file);
  markChanged(home, file.id);
  if (packed) {
    sharingNow(paths.blobsLock, "the store's blobs", () => {
      loosenBlobs(home, file);
      const write = (fd: number) =>
        viewing(file.path, (view) => {
          for (const piece of view.pieces()) writeFileSync(fd, piece);
        });
      writeAtomically(file.path, write, { flush: true, staging: paths.staging });
    });
  }
  rmSync(file.path + PACKED);
  flushFolder(paths.sessions);
  return packed;
}
