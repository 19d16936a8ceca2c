/**
 * A session in PostgreSQL that is open for writing. Each call of the session is a small transaction:
 *
 * 1. It runs in memory, on the part of the session that has been loaded. Its appends are only collected.
 * 2. If it needs a part that is not loaded, the appends are dropped, the part is fetched, and it runs again.
 * 3. One statement stores the appends, provided that this process still has the session's fencing number.
 *
 * If the answer to step 3 is lost, the appends may or may not be stored. The next call then raises the fencing
 * number, which settles the matter, and reads the session again.
 */

import { nameTaken } from "../catalog/resolve.js";
import { searchableLabel } from "../catalog/text/searchable.js";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/ids.js";
import type { Draft, SessionRecord } from "../model/records.js";
import { Appender } from "../sessions/appender.js";
import { storedCopy } from "../sessions/ephemeral.js";
import { emptyFold, foldRecord } from "../sessions/fold.js";
import type { NoteLog } from "../sessions/notes/log.js";
import { notesInMemory } from "../sessions/notes/log.js";
import type { NoteRecord } from "../sessions/notes/notes.js";
import type { OpenTranscript } from "../sessions/open-transcript.js";
import type { RecordSource } from "../sessions/record-source.js";
import { loadingAsNeeded, NotLoaded } from "../sessions/record-source.js";
import type { UsageRow } from "../sessions/usage/tally.js";
import type { WriterOptions } from "../sessions/writer.js";
import type { BlobSink } from "../storage/blobs.js";
import { type Connection, joinSql, type Sql, sql, violates } from "./connection.js";
import type { Lease, Leases } from "./leases.js";
import { leaseLost, newHolder } from "./leases.js";
import { PartialSession, readNotes, sessionDeleted } from "./records.js";
import type { SavedFold } from "./session-rows.js";
import {
  assignments,
  column,
  currentFold,
  derivedColumns,
  foldFromText,
  foldToText,
  keyOf,
  saveRequests,
  summaryOf,
} from "./session-rows.js";
import { saveWords } from "./words.js";

/** What a call has appended. */
interface Appended {
  records: SessionRecord[];
  blobs: Map<string, Buffer>;
}

export interface NewSession {
  id: string;
  notes?: NoteRecord[];
  /** Appends the session's first records, beginning with its header, and adds their blobs. */
  write(transcript: DatabaseTranscript): void;
}

const nothingAppended = (): Appended => ({ records: [], blobs: new Map() });

export class DatabaseTranscript extends Appender implements OpenTranscript {
  readonly id: string;
  readonly keptIn = "database";
  readonly source: RecordSource;
  fold = emptyFold();
  protected readonly now: () => Date;
  readonly #connection: Connection;
  readonly #leases: Leases;
  readonly #lease: Lease;
  /** The session as it is stored. Its revision is 0 until the first call has created the session. */
  #stored: { revision: number; fold: string };
  #loaded: PartialSession;
  #appended = nothingAppended();
  /** The stored notes, and then those that this call has added. Undefined until they are needed. */
  #notes: { records: NoteRecord[]; stored: number } | undefined;
  /** The stored requests and message ids that have been looked up, including those that were not found. */
  readonly #requests = new Map<string, UsageRow | undefined>();
  readonly #messageIds = new Map<string, boolean>();
  #isInDoubt = false;

  private constructor(connection: Connection, leases: Leases, now: () => Date, lease: Lease) {
    super();
    this.id = lease.id;
    this.now = now;
    this.#connection = connection;
    this.#leases = leases;
    this.#lease = lease;
    this.#stored = { revision: 0, fold: foldToText(this.fold) };
    this.#loaded = new PartialSession(connection, this.id, 0);
    const backwards = function* (this: DatabaseTranscript) {
      yield* this.#appended.records.toReversed();
      yield* this.#loaded.backwards();
    };
    this.source = {
      backwards: backwards.bind(this),
      forwards: () => this.#loaded.forwards().concat(this.#appended.records),
      blobs: (hash) => this.#appended.blobs.get(hash) ?? this.#loaded.blobs(hash),
    };
  }

  static async open(
    connection: Connection,
    leases: Leases,
    now: () => Date,
    id: string,
    options: WriterOptions = {},
  ) {
    const [lease, saved] = await leases.take(id, options);
    const transcript = new DatabaseTranscript(connection, leases, now, lease);
    await transcript.#startFrom(saved);
    leases.keepRenewing(lease);
    return transcript;
  }

  /** Creates a session, in one statement, from what `write` appends and from `notes`. It is then open. */
  static async create(
    connection: Connection,
    leases: Leases,
    now: () => Date,
    { id, notes = [], write }: NewSession,
  ) {
    const lease = { id, holder: newHolder(), fence: 1 };
    const transcript = new DatabaseTranscript(connection, leases, now, lease);
    await transcript.call(() => {
      write(transcript);
      transcript.#notes = { records: [...notes], stored: 0 };
    });
    leases.keepRenewing(lease);
    return transcript;
  }

  readonly addBlob: BlobSink = (bytes) => {
    const hash = sha256(bytes);
    this.#appended.blobs.set(hash, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    return hash;
  };

  call<T>(work: () => T | Promise<T>, undo?: () => void): Promise<T> {
    return this.#transact(work, undo, false);
  }

  write(given: SessionRecord[]): void {
    const records = given.map(storedCopy);
    this.#requireRequests(records);
    for (const record of records) {
      // The totals count a request once, so they need its earlier report, if there was one.
      const earlier = record.usage && this.#requests.get(record.usage.key);
      if (earlier && !this.fold.usage.rows.has(earlier.key)) this.fold.usage.rows.set(earlier.key, earlier);
      this.#appended.records.push(record);
      foldRecord(this.fold, record);
    }
  }

  mayHaveMessage(messageId: string): boolean {
    const known = this.#messageIds.get(messageId);
    if (known !== undefined) return known;
    if (this.#loaded.isWhole)
      return this.#loaded
        .forwards()
        .some((record) => "messageId" in record && record.messageId === messageId);
    const { query, schema } = this.#connection;
    throw new NotLoaded(async () => {
      const rows = await query(sql`
        SELECT FROM ${schema}.records JOIN ${schema}.sessions ON n = session
        WHERE id = ${this.id} AND message_id = ${messageId} LIMIT 1`);
      this.#messageIds.set(messageId, rows.length > 0);
    });
  }

  async notes(): Promise<NoteLog> {
    return notesInMemory(this.now, () => {
      if (this.#notes) return this.#notes.records;
      throw new NotLoaded(async () => {
        const records = await readNotes(this.#connection, this.id);
        this.#notes = { records, stored: records.length };
      });
    });
  }

  async close(last: Draft[] = []): Promise<void> {
    this.#leases.stopRenewing(this.#lease);
    try {
      await this.#transact(() => this.append(last), undefined, true);
    } catch (error) {
      const code = error instanceof TurnlogError ? error.code : undefined;
      // If the session has been taken over or deleted, there is no lease to end and no status to record.
      if (code === "conflict" || code === "not_found") return;
      // A database that refused the records may still end the lease. If not, the lease runs out by itself.
      if (code !== "unavailable" && last.length > 0) await Promise.allSettled([this.close()]);
      throw error;
    }
  }

  async #startFrom(saved: SavedFold): Promise<void> {
    this.#stored = { revision: saved.revision, fold: foldToText(await currentFold(this.#connection, saved)) };
    this.#loaded = new PartialSession(this.#connection, this.id, saved.revision);
    this.#notes = undefined;
    this.#forgetCall();
  }

  /** Drops what the last call appended and looked up, and returns the fold to that of the stored session. */
  #forgetCall(): void {
    this.#dropAppended();
    this.#requests.clear();
    this.#messageIds.clear();
  }

  #dropAppended(): void {
    this.#appended = nothingAppended();
    this.#notes?.records.splice(this.#notes.stored);
    this.fold = foldFromText(this.#stored.fold) ?? emptyFold();
  }

  /** Throws `NotLoaded` until it is known which of these records' requests were reported before. */
  #requireRequests(records: SessionRecord[]): void {
    if (this.#stored.revision === 0) return;
    // A key that turnlog made from the record's own number is new.
    const keys = records.flatMap(({ seq, usage }) =>
      usage && usage.key !== `${this.id}:${seq}` && !this.#requests.has(usage.key) ? [usage.key] : [],
    );
    if (keys.length === 0) return;
    const { query, schema } = this.#connection;
    throw new NotLoaded(async () => {
      const rows = await query<{ body: string }>(sql`
        SELECT body FROM ${schema}.requests JOIN ${schema}.sessions ON n = session
        WHERE id = ${this.id} AND key = ANY(${keys.map(keyOf)})`);
      for (const key of keys) this.#requests.set(key, undefined);
      for (const row of rows.map(({ body }): UsageRow => JSON.parse(body))) this.#requests.set(row.key, row);
    });
  }

  async #transact<T>(
    work: () => T | Promise<T>,
    undo: (() => void) | undefined,
    release: boolean,
  ): Promise<T> {
    if (this.#isInDoubt) await this.#startFrom(await this.#leases.retake(this.#lease));
    this.#isInDoubt = false;
    const result = await loadingAsNeeded(work, () => {
      this.#dropAppended();
      undo?.();
    });
    try {
      await this.#commit(release);
    } catch (error) {
      this.#isInDoubt = true;
      undo?.();
      throw violates(error, "session_names") ? nameTaken(this.fold.state.name ?? "") : error;
    } finally {
      this.#forgetCall();
    }
    return result;
  }

  async #commit(release: boolean): Promise<void> {
    const { records, blobs } = this.#appended;
    const notes = this.#notes?.records.slice(this.#notes.stored) ?? [];
    const windowFrom = records.findLast((record) => record.type === "step")?.from;
    if (records.length + notes.length > 0 || release) {
      const changed = records.length > 0 ? derivedColumns(this.id, this.fold) : {};
      if (windowFrom !== undefined) changed.window_from = windowFrom;
      changed.leased_until = release ? null : this.#leases.expiry;
      const parts = [
        sql`session AS (${this.#rowStatement(changed)} RETURNING n)`,
        ...this.#insertions(notes),
      ];
      const rows = await this.#connection.query(sql`WITH ${joinSql(parts, ", ")} SELECT FROM session`);
      if (rows.length === 0) await this.#checkWasStored();
      this.#stored = { revision: this.fold.state.revision, fold: foldToText(this.fold) };
      if (this.#notes) this.#notes.stored = this.#notes.records.length;
    }
    this.#loaded.advance(records, records.length > 0 ? blobs : new Map(), windowFrom);
  }

  /** Builds the statement that creates the session's row, or updates it if no other writer has come since. */
  #rowStatement(changed: Record<string, unknown>): Sql {
    const { schema } = this.#connection;
    const { id, holder, fence } = this.#lease;
    const { revision } = this.#stored;
    if (revision > 0)
      return sql`UPDATE ${schema}.sessions SET ${assignments(changed)}
        WHERE id = ${id} AND holder = ${holder} AND fence = ${fence} AND revision = ${revision}`;
    const parent = sql`(SELECT n FROM ${schema}.sessions WHERE id = ${this.fold.state.parentId})`;
    const row = Object.entries({ id, parent, holder, fence, running: true, window_from: 0, ...changed });
    const names = joinSql(
      row.map(([name]) => column(name)),
      ", ",
    );
    const values = joinSql(
      row.map(([, value]) => sql`${value}`),
      ", ",
    );
    return sql`INSERT INTO ${schema}.sessions (${names}) VALUES (${values}) ON CONFLICT (id) DO NOTHING`;
  }

  /** Builds the parts of the statement that store this call's records, blobs, requests and notes. */
  #insertions(notes: NoteRecord[]): Sql[] {
    const { schema } = this.#connection;
    const { records, blobs } = this.#appended;
    const requests = [...this.fold.usage.rows.values()];
    const seqs = (each: { seq: number }[]) => sql`${each.map(({ seq }) => seq)}::integer[]`;
    const bodies = (each: object[]) => sql`${each.map((one) => JSON.stringify(one))}::text[]`;
    const into = (table: Sql, columns: Sql) =>
      sql`INSERT INTO ${schema}.${table} SELECT n, given.* FROM session, unnest(${columns}) given`;
    const ids = records.map((record) => ("messageId" in record ? record.messageId : undefined));
    const parts: Sql[] = [];
    if (records.length > 0)
      parts.push(
        sql`new_records AS (${into(sql`records`, sql`${seqs(records)}, ${ids}::text[], ${bodies(records)}`)})`,
      );
    if (blobs.size > 0) {
      const columns = sql`${[...blobs.keys()]}::text[], ${[...blobs.values()]}::bytea[]`;
      parts.push(sql`new_blobs AS (${into(sql`blobs`, columns)} ON CONFLICT DO NOTHING)`);
    }
    if (requests.length > 0) parts.push(sql`new_requests AS (${saveRequests(this.#connection, requests)})`);
    const words = this.#words();
    if (words) parts.push(sql`new_words AS (${words})`);
    if (notes.length > 0)
      parts.push(
        sql`new_notes AS (${into(sql`notes`, sql`${seqs(notes)}, ${bodies(notes)}`)} ON CONFLICT DO NOTHING)`,
      );
    return parts;
  }

  /** Builds the statement that indexes this call's records, and the session's name and title if they changed. */
  #words(): Sql | undefined {
    const { records, blobs } = this.#appended;
    const session = summaryOf(this.id, this.fold);
    const label = searchableLabel(session);
    const before = searchableLabel(summaryOf(this.id, foldFromText(this.#stored.fold) ?? emptyFold()));
    return saveWords(
      this.#connection,
      session,
      records,
      (hash) => blobs.get(hash),
      label === before ? undefined : label,
    );
  }

  /**
   * Explains a commit that changed no row. A statement is sent again if its connection is lost, so its first
   * run may have been stored, and another writer may even have gone on from there. Otherwise this process is
   * no longer the session's writer, and this throws. A commit without records leaves the revision as it is,
   * so its second run would have changed the row again.
   */
  async #checkWasStored(): Promise<void> {
    const { query, schema } = this.#connection;
    const { records } = this.#appended;
    const [row] = await query<{ stored: number }>(sql`
      SELECT (
        SELECT count(*)::integer FROM ${schema}.records
        WHERE session = n AND seq > ${this.#stored.revision}
          AND body = ANY(${records.map((record) => JSON.stringify(record))}::text[])) AS stored
      FROM ${schema}.sessions WHERE id = ${this.id}`);
    if (!row) throw sessionDeleted(this.id);
    if (records.length === 0 || row.stored < records.length) throw leaseLost(this.id);
  }
}
