import { cleanBytes, cleanNotes } from "../redaction/clean.js";
import type { SecretFinder } from "../redaction/secrets.js";
import { viewing } from "../storage/file-view.js";
import { ifPresent, writeAtomically } from "../storage/files.js";
import { framed } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { noteItems } from "./log.js";

/** Masks secrets in every revision of a session's notes. The caller holds their lock. */
export function scrubNotes(home: Home, id: string, find: SecretFinder): void {
  const path = home.paths.notes(id);
  const items = [...noteItems(path)];
  const records = items.flatMap((item) => (item.kind === "record" ? [item.record] : []));
  const cleaned = new Map(cleanNotes(records, find).map((record, index) => [records[index], record]));
  const pieces = ifPresent(() =>
    viewing(path, (view) =>
      items.map((item) =>
        item.kind === "record"
          ? framed.encode(cleaned.get(item.record) ?? item.record)
          : cleanBytes(view.bytes(item.offset, item.end - item.offset), find),
      ),
    ),
  );
  if (pieces) writeAtomically(path, Buffer.concat(pieces), { flush: true, staging: home.paths.staging });
}
