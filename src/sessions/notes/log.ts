/** A session's notes log, `<id>.notes`. It has its own lock, so notes never wait for the session's writer. */
import { FORMAT_VERSION } from "../../model/records.js";
import { hasRecordHead } from "../../model/validate.js";
import type { Damage, LogItem } from "../../storage/codec.js";
import { FileView } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { checkVersion } from "../../storage/format-version.js";
import { framed } from "../../storage/framed.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { jsonLines } from "../../storage/json-lines.js";
import { acquire, holding, type Lock } from "../../storage/lock.js";
import { LogWriter } from "../../storage/log-writer.js";
import { damageWarning, lastOwnRecord } from "../../storage/record-log.js";
import { repairLog } from "../../storage/salvage.js";
import { requireTranscript } from "../transcript.js";
import { isNoteName, type NoteChange, type NoteRecord } from "./notes.js";

export interface NoteLog {
  records(): Iterable<NoteRecord>;
  /** Runs `work` with other writers locked out, so the notes that it reads cannot change under it. */
  change<T>(work: (append: (change: NoteChange) => void, time: string) => T): Promise<T>;
}

/** Returns the log's damaged ranges. An unfinished last record is not damage: it was never acknowledged. */
export function notesDamage(home: Home, id: string): Damage[] {
  const damage: Damage[] = [];
  for (const item of noteItems(home.paths.notes(id))) if (item.kind === "damaged") damage.push(item);
  return damage;
}

/** Moves damaged bytes out of a notes log. The caller holds the notes lock. */
export const repairNotes = (home: Home, id: string): void =>
  repairLog(home, home.paths.notes(id), isNoteRecord);

function isNoteRecord(record: unknown): record is NoteRecord {
  if (!hasRecordHead(record)) return false;
  const { type, agent, name, revision, mode, content, after, callId = "" } = record;
  return (
    type !== "note" ||
    ([agent, name, content, callId].every((value) => typeof value === "string") &&
      [revision, after].every(Number.isSafeInteger) &&
      (mode === "write" || mode === "append") &&
      isNoteName(String(name)))
  );
}

/** Yields a notes log's items. A store's log is framed, while a bundle's may be JSON lines. */
export function* noteItems(path: string): Generator<LogItem<NoteRecord>> {
  const view = ifPresent(() => new FileView(path));
  if (!view) return;
  try {
    const codec = view.bytes(0, 7).toString() === '{"seq":' ? jsonLines : framed;
    for (const item of codec.read(view, 0, view.size)) {
      const { type, format } = Object(item.kind === "record" && item.record);
      if (type === "header") checkVersion(path, Number(format ?? 0));
      if (item.kind !== "record" || isNoteRecord(item.record)) yield item as LogItem<NoteRecord>;
      else yield { kind: "damaged", offset: item.offset, end: item.end };
    }
  } finally {
    view.close();
  }
}

export function* noteRecords(home: Home, path: string): Generator<NoteRecord> {
  for (const item of noteItems(path)) {
    if (item.kind === "record") yield item.record;
    // An unfinished last record is still being written, or the next writer will cut it off and report it.
    else if (item.kind !== "torn") home.warn(damageWarning(path, item));
  }
}

/** Locks a session's notes. Deletion takes this lock too, so no note is written for a deleted session. */
export const lockNotes = (home: Home, id: string): Promise<Lock> =>
  acquire(home.paths.notesLock(id), { what: `the notes of session ${id}` });

/** Appends to a session's notes log. The caller holds the notes lock. */
export function appendNoteRecords(home: Home, id: string, records: NoteRecord[]): void {
  requireTranscript(home, id);
  const log = new LogWriter(home, home.paths.notes(id), framed);
  try {
    log.append(Buffer.concat(records.map((record) => framed.encode(record))));
  } finally {
    log.close();
  }
}

export function storedNotes(home: Home, id: string): NoteLog {
  const path = home.paths.notes(id);
  const append = (change: NoteChange, time: string) => {
    const last = lastOwnRecord<NoteRecord>(withoutWarnings(home), path);
    const header: NoteRecord[] = last ? [] : [{ seq: 1, time, type: "header", format: FORMAT_VERSION }];
    appendNoteRecords(home, id, [...header, { seq: (last?.seq ?? 1) + 1, time, ...change }]);
  };
  return {
    records: () => noteRecords(home, path),
    change: (work) =>
      holding(lockNotes(home, id), () => {
        const time = home.now().toISOString();
        return work((change) => append(change, time), time);
      }),
  };
}

/** Creates a notes log that appends to the array which `held` returns. */
export function notesInMemory(now: () => Date, held: () => NoteRecord[]): NoteLog {
  return {
    records: held,
    async change(work) {
      const time = now().toISOString();
      const records = held();
      return work((change) => records.push({ seq: (records.at(-1)?.seq ?? 0) + 1, time, ...change }), time);
    },
  };
}
