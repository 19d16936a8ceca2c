/** The forms in which sessions are exported: as stored, redacted or sanitized. Records are read lazily. */

import type { SessionStorage } from "../../catalog/session-storage.js";
import { importedId } from "../../model/ids.js";
import { MAX_NAME_CHARS } from "../../model/limits.js";
import { FORMAT_VERSION, type SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { clip, mergeSpans, type SecretFinder } from "../../model/text.js";
import { MASK } from "../../secrets/mask.js";
import { cleanNotes, sanitizeNotes } from "../../secrets/notes.js";
import { Redactor } from "../../secrets/redact.js";
import { repeatFinder } from "../../secrets/repeats.js";
import { sanitizer } from "../../secrets/sanitize.js";
import { noteRecords } from "../../sessions/notes/log.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";
import { readRecords, type TranscriptFile } from "../../sessions/transcript.js";
import { tryReadBlob } from "../../storage/blobs.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { type CopiedSession, type Copy, type Family, type Masking, mapFamily } from "../export/copy.js";
import { shownCopy } from "./shown.js";

/** Reads a stored session. The first pass reports damage, and later passes stop at the same record. */
function storedSession(home: Home, file: TranscriptFile, withNotes: boolean): CopiedSession {
  let count: number | undefined;
  return {
    id: file.id,
    notes: withNotes ? [...noteRecords(home, home.paths.notes(file.id))] : [],
    *records() {
      let read = 0;
      for (const record of readRecords(count === undefined ? home : withoutWarnings(home), file)) {
        yield record;
        if (++read === count) break;
      }
      count = read;
    },
  };
}

export const storedCopy = (home: Home, files: Family<TranscriptFile>, withNotes: boolean): Copy => ({
  sessions: mapFamily(files, (file) => storedSession(home, file, withNotes)),
  blob: (hash) => tryReadBlob(home, hash),
});

/** Reads sessions into memory, with their blobs, from a storage that has no files to read lazily. */
export async function loadedCopy(
  storage: SessionStorage,
  family: Family<Summary>,
  withNotes: boolean,
): Promise<Copy & { blobs: Map<string, Buffer> }> {
  const blobs = new Map<string, Buffer>();
  const load = async (session: Summary): Promise<CopiedSession> => {
    const records: SessionRecord[] = [];
    for await (const record of storage.records(session, { afterSeq: 0 })) records.push(record);
    for (const hash of new Set(records.flatMap((record) => record.blobs ?? []))) {
      const bytes = blobs.get(hash) ?? (await storage.read(session, (source) => source.blobs(hash)));
      if (bytes) blobs.set(hash, bytes);
    }
    return { id: session.id, records: () => records, notes: withNotes ? await storage.notes(session) : [] };
  };
  const [root, ...descendants] = family;
  const sessions: Family<CopiedSession> = [await load(root)];
  for (const session of descendants) sessions.push(await load(session));
  return { sessions, blobs, blob: (hash) => blobs.get(hash) ?? "missing" };
}

export interface SecretFindings {
  secrets: Set<string>;
  /** The first record with a secret. Without `seq`, the secret is in the session's notes. */
  first?: { id: string; seq?: number };
  /** The hashes of the images and other binary blobs that could not be searched. */
  unread: Set<string>;
}

/** Finds the secrets that a redacted export would mask, by running the redactor and discarding its output. */
export function findSecrets(copy: Copy, find: SecretFinder): SecretFindings {
  const secrets = new Set<string>();
  const noting: SecretFinder = (text) => {
    const spans = find(text);
    // The slice is cloned, since it would otherwise keep the whole of a long text in memory.
    for (const span of spans) secrets.add(structuredClone(text.slice(...span)));
    return spans;
  };
  const redactor = new Redactor(noting, copy.blob);
  let first: SecretFindings["first"];
  for (const { id, records, notes } of copy.sessions) {
    for (const record of records()) {
      redactor.record(record);
      if (secrets.size > 0) first ??= { id, seq: record.seq };
    }
    cleanNotes(notes, noting);
    if (secrets.size > 0) first ??= { id };
  }
  return { secrets, first, unread: redactor.unread };
}

/**
 * Masks sessions. Each gets a new id and name, and loses its link to an agent's file, so that no import or
 * sync mistakes it for the original. The new id is derived from the old one, so importing a later masked copy
 * extends the earlier copy.
 */
function maskedSessions(
  copy: Copy,
  masked: Masking,
  mask: (record: SessionRecord) => SessionRecord,
  maskNotes: (notes: NoteRecord[]) => NoteRecord[] = () => [],
) {
  const ids = new Map(copy.sessions.map(({ id }) => [id, importedId(masked, id)]));
  const nameFor = (name?: string) =>
    name === undefined || name.includes(MASK) ? undefined : `${clip(name, MAX_NAME_CHARS - 16)}.${masked}`;

  function detached(record: SessionRecord, id: string): SessionRecord {
    // A hash of the original would let a reader confirm a guess at the masked text.
    const own = record.src ? { ...record, src: { ...record.src, hash: "" } } : record;
    if (own.type === "update") return { ...own, name: nameFor(own.name) };
    if (own.type !== "header") return own;
    const { sourceId: _source, forkedFrom: _origin, copyOf: _copied, ...header } = own;
    return { ...header, id, name: nameFor(own.name), parentId: ids.get(own.parentId ?? ""), masked };
  }

  return mapFamily(copy.sessions, (session) => {
    const id = importedId(masked, session.id);
    function* records(): Generator<SessionRecord> {
      let marked = false;
      for (const stored of session.records()) {
        const record = detached(mask(stored), id);
        // Only the header says that a session is masked, so a header lost to damage is recreated.
        if (!marked && record.type !== "header") {
          const header = { type: "header", format: FORMAT_VERSION, id, source: "turnlog", masked } as const;
          yield { seq: record.seq - 1, time: record.time, ...header };
        }
        marked = true;
        yield record;
      }
    }
    return { id, records, notes: maskNotes(session.notes) };
  });
}

/**
 * Keeps only what the exported page shows, and masks its secrets. `secrets` must be found in the whole
 * session, because a field that is left out may be the only sign that some text in a message is a password.
 */
export function redactedCopy(copy: Copy, find: SecretFinder, { secrets }: SecretFindings): Copy {
  const findRepeats = repeatFinder(secrets);
  const findAll: SecretFinder = (text) => mergeSpans([...find(text), ...findRepeats(text)]);
  const redactor = new Redactor(findAll, copy.blob);
  const sessions = maskedSessions(shownCopy(copy), "redacted", (record) => redactor.record(record));
  return { sessions, blob: redactor.blob, masked: "redacted" };
}

export const sanitizedCopy = (copy: Copy, find: SecretFinder): Copy => ({
  sessions: maskedSessions(copy, "sanitized", sanitizer(find), sanitizeNotes),
  blob: () => "missing",
  masked: "sanitized",
});
