import { crc32 } from "node:zlib";
import { sha256 } from "../model/ids.js";
import type { Draft, SessionRecord } from "../model/records.js";
import type { BlobSink } from "../storage/blobs.js";
import { jsonLines } from "../storage/json-lines.js";
import { Appender } from "./appender.js";
import { emptyFold, foldRecord } from "./fold.js";
import type { NoteLog } from "./notes/log.js";
import type { NoteRecord } from "./notes/notes.js";
import type { OpenTranscript } from "./open-transcript.js";
import { type Blobs, loadingAsNeeded, type RecordSource } from "./record-source.js";

/** Copies a record as storing it would: within the same limits, and detached from the caller's objects. */
export function storedCopy(record: SessionRecord): SessionRecord {
  const { crc: _, ...copy } = JSON.parse(jsonLines.encode(record).toString());
  return copy;
}

/** A transcript that is kept only in memory, with its blobs and notes. */
export class EphemeralTranscript extends Appender implements OpenTranscript {
  readonly id: string;
  readonly keptIn = "memory";
  readonly source: RecordSource;
  fold = emptyFold();
  protected readonly now: () => Date;
  readonly #records: SessionRecord[] = [];
  readonly #blobs = new Map<string, Buffer>();
  readonly #notes: NoteRecord[] = [];

  /** `otherBlobs` reads the blobs that records refer to, but that were not added to this transcript. */
  constructor(id: string, now: () => Date, otherBlobs?: Blobs) {
    super();
    this.id = id;
    this.now = now;
    this.source = {
      blobs: (hash) => this.#blobs.get(hash) ?? otherBlobs?.(hash),
      backwards: () => this.#records.toReversed(),
      forwards: () => this.#records,
    };
  }

  /** Creates an in-memory copy of a session, to which a dry run can append. */
  static copying(id: string, now: () => Date, origin: RecordSource): EphemeralTranscript {
    const copy = new EphemeralTranscript(id, now, origin.blobs);
    copy.#add(origin.forwards());
    return copy;
  }

  readonly addBlob: BlobSink = (bytes) => {
    const hash = sha256(bytes);
    this.#blobs.set(hash, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    return hash;
  };

  call<T>(work: () => T | Promise<T>, undo?: () => void): Promise<T> {
    const before = this.#records.length;
    return loadingAsNeeded(work, () => {
      undo?.();
      if (this.#records.length === before) return;
      this.fold = emptyFold();
      this.#add(this.#records.splice(0).slice(0, before));
    });
  }

  write(records: SessionRecord[]): void {
    this.#add(records.map(storedCopy));
  }

  mayHaveMessage(messageId: string): boolean {
    return this.fold.messageIds.has(crc32(messageId));
  }

  async notes(): Promise<NoteLog> {
    return (await import("./notes/log.js")).notesInMemory(this.now, () => this.#notes);
  }

  async close(last: Draft[] = []): Promise<void> {
    this.append(last);
  }

  #add(records: Iterable<SessionRecord>): void {
    for (const record of records) {
      this.#records.push(record);
      foldRecord(this.fold, record);
    }
  }
}
