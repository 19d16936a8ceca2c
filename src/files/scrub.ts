/**
 * Scrubs (permanently removes) secrets from a workspace's checkpoints. Prompts, commands and names are
 * masked. A file version with a secret in its content or name is dropped instead, as if never captured, since
 * undo would otherwise write the mask into the project.
 */
import { TurnlogError } from "../model/errors.js";
import { type Json, mapStrings } from "../model/json.js";
import type { SecretFinder } from "../model/text.js";
import { maskText } from "../secrets/mask.js";
import { maskName } from "../secrets/names.js";
import type { BlobReader } from "../secrets/redact.js";
import { cleanBytes, losslessText } from "../secrets/scrubbed.js";
import { tryReadBlob } from "../storage/blobs.js";
import { framed } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { Baseline } from "./baseline.js";
import type { Change, FileState, LedgerRecord } from "./entries.js";
import { blobsOf } from "./ledger.js";
import { HELD_SECRET, NAME_HELD_SECRET } from "./observe.js";
import { rewriteLedger } from "./rewrite.js";

/** The fields of a record that contain free text from a user or an agent. */
export const QUOTING_FIELDS = ["prompt", "command", "reason"] as const;
/** The fields, besides the lists of files, that name files, repositories or branches. */
export const NAMING_FIELDS = ["git", "marks", "partial", "foreign", "ignored"] as const;

type BlobTest = (hash: string) => boolean;

function blobTest(find: SecretFinder, read: BlobReader): BlobTest {
  const known = new Map<string, boolean>();
  return (hash) => {
    if (!known.has(hash)) {
      const bytes = read(hash);
      known.set(hash, typeof bytes !== "string" && find(losslessText(bytes)).length > 0);
    }
    return known.get(hash) ?? false;
  };
}

/** Returns `unknown`, which undo never writes, if a file's name, link target or content has a secret. */
function cleanState(state: FileState, path: string, find: SecretFinder, holds: BlobTest): FileState {
  const isSecret = (name?: string) => name !== undefined && find(name).length > 0;
  if (state.kind === "absent") return state;
  // Two versions that were dropped must still differ.
  const stamp = state.kind === "file" ? `scrubbed ${state.blob.slice(0, 8)}` : undefined;
  if (isSecret(path)) return { kind: "unknown", reason: NAME_HELD_SECRET, stamp };
  if (state.kind === "link" && isSecret(state.target))
    return { kind: "unknown", reason: HELD_SECRET, stamp: maskName(state.target, find) };
  if (state.kind !== "file") return state;
  if (holds(state.blob)) return { kind: "unknown", reason: HELD_SECRET, stamp };
  return isSecret(state.linkedTo) ? { ...state, linkedTo: undefined } : state;
}

function cleanChanges(changes: Change[], find: SecretFinder, holds: BlobTest): Change[] {
  const cleaned = changes.map((change) => ({
    ...change,
    path: maskName(change.path, find),
    before: cleanState(change.before, change.path, find, holds),
    after: cleanState(change.after, change.path, find, holds),
  }));
  // After `mv SECRET.txt notes.txt`, undo cannot give the old name back, so it must not remove the new one.
  const lost = new Set(
    changes.flatMap(({ before, after }, index) =>
      before.kind === "file" && after.kind === "absent" && cleaned[index]?.before.kind === "unknown"
        ? [before.blob]
        : [],
    ),
  );
  const mayBeOnlyCopy = ({ before, after }: Change) =>
    lost.size > 0 && after.kind === "file" && (before.kind === "absent" || lost.has(after.blob));
  return cleaned.map((change) => (mayBeOnlyCopy(change) ? { ...change, movedIn: true } : change));
}

/**
 * Removes the secrets that `find` locates from one record. `holds` tests whether a blob contains one. Returns
 * the same object if the record has no secret.
 */
function cleanLedgerRecord(record: LedgerRecord, find: SecretFinder, holds: BlobTest): LedgerRecord {
  const clean = { ...record };
  const fields = clean as Record<string, unknown>;
  for (const field of QUOTING_FIELDS)
    if (fields[field]) fields[field] = mapStrings(fields[field] as Json, (text) => maskText(text, find));
  for (const field of NAMING_FIELDS)
    if (fields[field]) fields[field] = mapStrings(fields[field] as Json, (name) => maskName(name, find));
  if ("files" in clean) clean.files = cleanChanges(clean.files, find, holds);
  if (clean.type === "begin" && clean.watched)
    clean.watched = clean.watched
      .filter(({ path }) => find(path).length === 0)
      .map((file) => ({ ...file, before: cleanState(file.before, file.path, find, holds) }));
  if (JSON.stringify(clean) === JSON.stringify(record)) return record;
  if (clean.blobs) clean.blobs = blobsOf(clean) ?? [];
  return clean;
}

/** Returns a function that removes secrets from one ledger's records, reading each blob only once. */
export function ledgerCleaner(find: SecretFinder, read: BlobReader): (record: LedgerRecord) => LedgerRecord {
  const holds = blobTest(find, read);
  return (record) => cleanLedgerRecord(record, find, holds);
}

export function scrubLedger(home: Home, id: string, find: SecretFinder): Promise<void> {
  const read: BlobReader = (hash) => tryReadBlob(home, hash);
  return rewriteLedger(home, id, (pieces) => {
    const holds = blobTest(find, read);
    const open = pieces.findLast((piece) => piece.kind === "record")?.record.open ?? [];
    const bytes = pieces.map((piece) => {
      if (piece.kind !== "record") return cleanBytes(piece.bytes, find);
      const record = cleanLedgerRecord(piece.record, find, holds);
      if (record === piece.record) return piece.bytes;
      if (record.type === "intent" && open.includes(record.seq)) {
        const message = `A change to the files of workspace ${id} was interrupted, and its journal holds a secret. Recover it first.`;
        throw new TurnlogError("conflict", message);
      }
      return framed.encode(record);
    });
    const baseline = Baseline.load({ home, id });
    const cleanEntry = (path: string, state: FileState) => ({
      path: maskName(path, find),
      state: cleanState(state, path, find, holds),
    });
    if (baseline?.drop(cleanEntry)) baseline.save({ home: { ...home, flush: true }, id });
    return bytes.some((each, index) => !pieces[index]?.bytes.equals(each)) ? bytes : undefined;
  });
}
