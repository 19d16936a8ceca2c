/** Rewrites a transcript with some records changed, as scrubbing secrets does. A packed one stays packed. */
import { closeSync } from "node:fs";
import { basename } from "node:path";
import type { SessionRecord } from "../model/records.js";
import { viewing } from "../storage/file-view.js";
import { flushFolder, openCreating, removeFile, temporaryIn, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { PackWriter } from "../storage/pack.js";
import { PACKED } from "../storage/packed-log.js";
import { copyLog } from "../storage/record-log.js";
import { markChanged } from "./changes.js";
import { foldAfresh, saveFold } from "./fold.js";
import { isPacked, unpackTranscript } from "./packed.js";
import { CODECS, findTranscript, items, type TranscriptFile } from "./transcript.js";

export interface Rewriter {
  /** Returns the new record, or the same object to leave the record's bytes unchanged. */
  record(record: SessionRecord): SessionRecord;
  /** Returns the replacement for a range of unreadable bytes. */
  damage(bytes: Buffer): Buffer;
  /** Reads a blob that a rewritten record refers to. */
  blob(hash: string): Buffer | "missing" | "damaged";
}

/** Writes the new transcript. Returns `all` the blobs that it refers to, and those the rewriter `made`. */
function writeRecords(fd: number, file: TranscriptFile, rewriter: Rewriter) {
  const all = new Set<string>();
  const made = new Set<string>();
  viewing(file.path, (view) =>
    copyLog(view, items(view, file.format), fd, (item) => {
      if (item.kind === "edited") return undefined;
      if (item.kind !== "record") return rewriter.damage(view.bytes(item.offset, item.end - item.offset));
      const record = rewriter.record(item.record);
      for (const hash of record.blobs ?? []) all.add(hash);
      for (const hash of record.blobs ?? []) if (!item.record.blobs?.includes(hash)) made.add(hash);
      return record === item.record ? undefined : CODECS[file.format].encode(record);
    }),
  );
  return { all, made };
}

function* readable(hashes: Iterable<string>, rewriter: Rewriter): Generator<[string, Buffer]> {
  for (const hash of hashes) {
    const bytes = rewriter.blob(hash);
    if (typeof bytes !== "string") yield [hash, bytes];
  }
}

function repack(home: Home, file: TranscriptFile, rewriter: Rewriter): void {
  const { staging } = home.paths;
  const plain = temporaryIn(staging);
  const out = openCreating(plain, "wx");
  try {
    const { all } = writeRecords(out, file, rewriter);
    const write = (fd: number) => {
      const pack = new PackWriter(fd);
      viewing(plain, (view) => pack.add(basename(file.path), view.pieces(), { mtimeMs: view.mtimeMs }));
      for (const [hash, bytes] of readable(all, rewriter)) pack.add(hash, [bytes]);
      pack.finish();
    };
    writeAtomically(file.path + PACKED, write, { flush: true, staging });
  } finally {
    closeSync(out);
    removeFile(plain);
  }
}

/** Rewrites a transcript atomically. The caller holds the session's lock and the blobs lock. */
export function rewriteTranscript(home: Home, file: TranscriptFile, rewriter: Rewriter): void {
  const { paths } = home;
  const durably = { flush: true, staging: paths.staging };
  markChanged(home, file.id);
  // Remove the cache files first, since they quote the transcript and store offsets into it.
  for (const path of [paths.meta(file.id), paths.usage(file.id), paths.importState(file.id)])
    removeFile(path);
  flushFolder(paths.sessions);
  if (isPacked(file)) repack(home, file, rewriter);
  else {
    // A crash may have left a pack beside the plain transcript.
    unpackTranscript(home, file);
    const write = (fd: number) => {
      for (const [hash, bytes] of readable(writeRecords(fd, file, rewriter).made, rewriter))
        writeAtomically(paths.blob(hash), bytes, durably);
    };
    writeAtomically(file.path, write, durably);
  }
  if (findTranscript(home, file.id)?.path === file.path) saveFold(home, file, foldAfresh(file));
  if (isPacked(file)) removeFile(paths.usage(file.id));
}

export const isSidecar = (name: string): boolean => /\.(?:meta\.json|import\.json|usage\.jsonl)$/.test(name);
