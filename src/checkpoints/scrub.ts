/**
 * Taking a secret out of a workspace's checkpoints. A prompt or a command is masked. A version of a file is
 * dropped, as if it had never been captured, since undo would write a mask into the project.
 */
import { TurnlogError } from "../model/errors.js";
import { type Json, mapStrings } from "../model/json.js";
import { cleanBytes } from "../redaction/clean.js";
import { maskText } from "../redaction/mask.js";
import type { BlobReader } from "../redaction/redact.js";
import { losslessText } from "../redaction/scrubbed.js";
import type { SecretFinder } from "../redaction/secrets.js";
import { tryReadBlob } from "../storage/blobs.js";
import { framed } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { Baseline } from "./baseline.js";
import type { FileState, LedgerRecord } from "./entries.js";
import { HELD_SECRET } from "./observe.js";
import { rewriteLedger } from "./rewrite.js";

/** The text of a record that a person or an agent wrote. The rest is paths, ids and states. */
export const QUOTING_FIELDS = ["prompt", "command", "git", "reason"] as const;

function blobTest(find: SecretFinder, read: BlobReader): (hash: string) => boolean {
  const known = new Map<string, boolean>();
  return (hash) => {
    if (!known.has(hash)) {
      const bytes = read(hash);
      known.set(hash, typeof bytes !== "string" && find(losslessText(bytes)).length > 0);
    }
    return known.get(hash) ?? false;
  };
}

/** Gives a record back as the same object unless it held a secret. */
export function ledgerCleaner(find: SecretFinder, read: BlobReader): (record: LedgerRecord) => LedgerRecord {
  const holds = blobTest(find, read);
  // Two versions that were dropped must still differ.
  const drop = (state: FileState): FileState =>
    state.kind === "file" && holds(state.blob)
      ? { kind: "unknown", reason: HELD_SECRET, stamp: `scrubbed ${state.blob.slice(0, 8)}` }
      : state;
  return (record) => {
    const clean = { ...record };
    const fields = clean as Record<string, unknown>;
    for (const field of QUOTING_FIELDS)
      if (fields[field]) fields[field] = mapStrings(fields[field] as Json, (text) => maskText(text, find));
    if ("files" in clean)
      clean.files = clean.files.map((file) => ({
        ...file,
        before: drop(file.before),
        after: drop(file.after),
      }));
    if (clean.type === "begin" && clean.watched)
      clean.watched = clean.watched.map((file) => ({ ...file, before: drop(file.before) }));
    if (clean.blobs) clean.blobs = clean.blobs.filter((hash) => !holds(hash));
    return JSON.stringify(clean) === JSON.stringify(record) ? record : clean;
  };
}

export function scrubLedger(home: Home, id: string, find: SecretFinder): Promise<void> {
  const read: BlobReader = (hash) => tryReadBlob(home, hash);
  return rewriteLedger(home, id, (pieces) => {
    const clean = ledgerCleaner(find, read);
    const open = pieces.findLast((piece) => piece.kind === "record")?.record.open ?? [];
    const bytes = pieces.map((piece) => {
      if (piece.kind !== "record") return cleanBytes(piece.bytes, find);
      const record = clean(piece.record);
      if (record === piece.record) return piece.bytes;
      if (record.type === "intent" && open.includes(record.seq)) {
        const message = `A change to the files of workspace ${id} was interrupted, and its journal holds a secret. Recover it first.`;
        throw new TurnlogError("conflict", message);
      }
      return framed.encode(record);
    });
    const baseline = Baseline.load({ home, id });
    if (baseline?.drop(blobTest(find, read), HELD_SECRET))
      baseline.save({ home: { ...home, flush: true }, id });
    return bytes.some((each, index) => !pieces[index]?.bytes.equals(each)) ? bytes : undefined;
  });
}
