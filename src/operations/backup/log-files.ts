/**
 * Prepares logs for upload, in copies under the store's `tmp/`. A copy may differ from its log in three ways:
 *
 * - A transcript's steps (records of changes to the model's context window) are written in full, without
 *   references to earlier records. So a step has the same bytes in every machine's copy.
 * - A ledger (a project's log of file checkpoints) by default omits the versions of files that git ignores.
 * - Secrets that were scrubbed, here or on another machine, are masked.
 */
import { closeSync } from "node:fs";
import type { LedgerRecord } from "../../files/entries.js";
import { capturedPaths, withholdingTest, withoutVersions } from "../../files/git-ignored.js";
import { blobsOf } from "../../files/ledger.js";
import { ledgerCleaner } from "../../files/scrub.js";
import type { Format } from "../../model/records.js";
import type { SecretFinder } from "../../model/text.js";
import { hasRecordHead, isBlobHash } from "../../model/validate.js";
import { cleanNotes, sessionCleaner } from "../../secrets/clean.js";
import type { BlobReader } from "../../secrets/redact.js";
import { cleanBytes } from "../../secrets/scrubbed.js";
import { noteRecords } from "../../sessions/notes/log.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";
import { isSharing } from "../../sessions/shared-steps.js";
import { CODECS, findTranscript, items, transcriptFile } from "../../sessions/transcript.js";
import { tryReadBlob } from "../../storage/blobs.js";
import type { LogItem } from "../../storage/codec.js";
import { type FileView, viewing } from "../../storage/file-view.js";
import { ifPresent, openCreating, removeFile, temporaryIn } from "../../storage/files.js";
import { framed } from "../../storage/framed.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { copyLog, ownRecords } from "../../storage/record-log.js";
import type { Environment } from "../../workspaces/environment.js";
import type { LogRange } from "./remote/manifest.js";

const BLOBS_FIELD = Buffer.from("blobs");
const SHARED_FIELD = Buffer.from("shared");

export interface LogFile extends Pick<LogRange, "kind" | "id" | "format"> {
  path: string;
  /** Reads the blobs that the log's records refer to. */
  blob: BlobReader;
}

/** Describes a log in the local store. The file need not exist. */
export function storedLog(home: Home, kind: LogRange["kind"], id: string): LogFile {
  const blob: BlobReader = (hash) => tryReadBlob(home, hash);
  if (kind !== "transcript") return { kind, id, format: "msgpack", path: home.paths[kind](id), blob };
  const { format, path } = findTranscript(home, id) ?? transcriptFile(home, id, "msgpack");
  return { kind, id, format, path, blob };
}

/** Scans a log from offset `from`, for the end of its complete records, their blobs, and any damage. */
export function scanLog(view: FileView, format: Format, from = 0) {
  const blobs = new Set<string>();
  let to = from;
  let damaged = false;
  for (const item of CODECS[format].read(view, from, view.size, BLOBS_FIELD)) {
    if (item.kind === "torn") break;
    to = item.end;
    damaged ||= item.kind === "damaged";
    const listed = item.kind === "record" && Object(item.record).blobs;
    if (Array.isArray(listed)) for (const hash of listed.filter(isBlobHash)) blobs.add(hash);
  }
  return { to, blobs, damaged };
}

export const blobsReferredBy = ({ path, format }: Pick<LogFile, "path" | "format">): Set<string> =>
  viewing(path, (view) => scanLog(view, format).blobs);

/** Makes edited copies of logs, and removes the copies on `close`. */
export class LogCopies {
  /** How many versions of ignored files have been left out. */
  withheld = 0;
  readonly #home: Home;
  readonly #paths: string[] = [];

  constructor(home: Home) {
    this.#home = withoutWarnings(home);
  }

  /** Copies a log through `change`, which may return a record unchanged. Returns `log` if nothing changed. */
  edit<T extends object>(
    log: LogFile,
    change: (record: T) => T,
    changeDamage?: (bytes: Buffer) => Buffer,
  ): LogFile {
    let changed = false;
    const copy = this.#copy(log, (item, view) => {
      let bytes: Buffer | undefined;
      if (item.kind === "record" && hasRecordHead(item.record)) {
        const record = change(item.record as T);
        if (record !== item.record) bytes = CODECS[log.format].encode(record);
      } else if (item.kind !== "edited") {
        const damage = view.bytes(item.offset, item.end - item.offset);
        bytes = changeDamage?.(damage);
        if (bytes?.equals(damage)) bytes = undefined;
      }
      changed ||= bytes !== undefined;
      return bytes;
    });
    return changed ? copy : log;
  }

  withWholeSteps(log: LogFile): LogFile {
    if (log.kind !== "transcript") return log;
    const sharing = new Set<number>();
    const findSharing = (view: FileView) => {
      for (const item of CODECS[log.format].read(view, 0, view.size, SHARED_FIELD))
        if (item.kind === "record" && isSharing(Object(item.record))) sharing.add(item.offset);
    };
    ifPresent(() => viewing(log.path, findSharing));
    if (sharing.size === 0) return log;
    return this.#copy(log, (item) =>
      item.kind === "record" && sharing.has(item.offset)
        ? CODECS[log.format].encode(item.record as object)
        : undefined,
    );
  }

  /** Copies a ledger without its versions of git-ignored files. `root` is the local project, if any. */
  withoutIgnoredFiles(
    log: LogFile,
    root: string | undefined,
    { home: warning, places, env }: Environment,
    { ifUnknown = "withhold" }: { ifUnknown?: "withhold" | "keep" } = {},
  ): LogFile {
    const home = this.#home;
    const records = [...ownRecords<LedgerRecord>(home, log.path)];
    if (records.length === 0) return log;
    const isWithheld = withholdingTest(
      { home: warning, id: log.id, root, userHome: places.userHome, env },
      records,
      ifUnknown,
    );
    return this.edit<LedgerRecord>(log, (record) => {
      const paths = new Set(capturedPaths(record).filter((path) => isWithheld(record, path)));
      if (paths.size === 0) return record;
      if (record.type === "checkpoint") this.withheld += paths.size;
      const kept = withoutVersions(record, paths);
      return { ...kept, blobs: blobsOf(kept) };
    });
  }

  /** Copies a log, masking every secret that `find` matches in its records and their blobs. */
  withoutSecrets(log: LogFile, find: SecretFinder): LogFile {
    const inDamage = (bytes: Buffer) => cleanBytes(bytes, find);
    if (log.kind === "ledger") return this.edit(log, ledgerCleaner(find, log.blob), inDamage);
    if (log.kind === "transcript") {
      const cleaner = sessionCleaner(find, log.blob);
      const clean = this.edit(log, cleaner.record, inDamage);
      return clean === log ? log : { ...clean, blob: cleaner.blob };
    }
    const notes = [...noteRecords(this.#home, log.path)];
    const changed = cleanNotes(notes, find).filter((note, index) => note !== notes[index]);
    const bySeq = new Map(changed.map((note) => [note.seq, note]));
    return this.edit<NoteRecord>(log, (note) => bySeq.get(note.seq) ?? note, inDamage);
  }

  /** Copies a temporary log unchanged, so that it stays readable until `close`. */
  keep(log: LogFile): LogFile {
    return this.#copy(log, () => undefined, []);
  }

  close(): void {
    for (const path of this.#paths.splice(0)) removeFile(path);
  }

  #copy(
    log: LogFile,
    replace: (item: LogItem, view: FileView) => Buffer | undefined,
    given?: LogItem[],
  ): LogFile {
    const path = temporaryIn(this.#home.paths.staging);
    const fd = openCreating(path, "wx");
    this.#paths.push(path);
    try {
      viewing(log.path, (view) => {
        const all =
          given ?? (log.kind === "transcript" ? items(view, log.format) : framed.read(view, 0, view.size));
        copyLog(view, all, fd, (item) => replace(item, view));
      });
    } finally {
      closeSync(fd);
    }
    return { ...log, path };
  }
}

export async function withCopies<T>(home: Home, work: (copies: LogCopies) => Promise<T>): Promise<T> {
  const copies = new LogCopies(home);
  try {
    return await work(copies);
  } finally {
    copies.close();
  }
}
