/** A bundle may be older than a scrub, and must not bring the secret back. */
import { cleanNotes, sessionCleaner } from "../redaction/clean.js";
import type { BlobReader } from "../redaction/redact.js";
import { scrubbedIn } from "../redaction/scrubbed.js";
import { applyRecord, emptyState } from "../sessions/state.js";
import { tryReadBlob } from "../storage/blobs.js";
import type { Home } from "../storage/home.js";
import type { Bundle, BundledSession } from "./verify.js";

export function withoutScrubbedSecrets(home: Home, bundle: Bundle): Bundle {
  const find = scrubbedIn(home)?.find;
  if (!find) return bundle;
  const read: BlobReader = (hash) => bundle.blobs.get(hash)?.() ?? tryReadBlob(home, hash);
  const blobs: Bundle["blobs"] = new Map();

  const clean = (session: BundledSession): BundledSession => {
    const cleaned = { ...session, state: emptyState(), notes: cleanNotes(session.notes, find) };
    const cleaner = sessionCleaner(find, read);
    cleaned.records = function* () {
      for (const record of session.records()) yield cleaner.record(record);
    };
    for (const record of cleaned.records()) {
      applyRecord(cleaned.state, record);
      if (record.type === "header") cleaned.header = record;
      for (const hash of record.blobs ?? [])
        if (typeof cleaner.blob(hash) !== "string") blobs.set(hash, () => cleaner.blob(hash) as Buffer);
    }
    return cleaned;
  };
  const [root, ...children] = bundle.sessions;
  return { sessions: [clean(root), ...children.map(clean)], blobs };
}
