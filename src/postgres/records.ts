/** Reads a session's records and blobs from PostgreSQL. A stored record never changes, so no read locks. */

import { setTimeout as sleep } from "node:timers/promises";
import { partsOf } from "../context/entry.js";
import type { Warning } from "../model/errors.js";
import { TurnlogError } from "../model/errors.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import type { FollowOptions } from "../sessions/follow.js";
import { FOLLOWED_FIRST } from "../sessions/follow.js";
import type { NoteRecord } from "../sessions/notes/notes.js";
import type { RecordSource } from "../sessions/record-source.js";
import { loadingAsNeeded, NotLoaded } from "../sessions/record-source.js";
import { type Connection, type Sql, sql } from "./connection.js";

const PAGE_RECORDS = 500;
/** The first read goes back to the start of the window, within these limits. */
const FIRST_READ = { least: 16, most: 1000 };
/** How many bytes of blobs an open session keeps between calls. */
const KEPT_BLOB_BYTES = 32 * 1024 * 1024;
/** How often `follow` looks for new records. It cannot `LISTEN`, which a pooler does not pass on. */
const POLL_MS = 200;

export const sessionDeleted = (id: string): TurnlogError =>
  new TurnlogError("not_found", `Session ${id} has been deleted.`);

/** Returns the records that `clause` selects, in its order. It may refer to the session as `s`. */
async function recordsWhere(
  { query, schema }: Connection,
  id: string,
  clause: Sql,
): Promise<SessionRecord[]> {
  const rows = await query<{ body: string | null }>(sql`
    SELECT body FROM ${schema}.sessions s
    LEFT JOIN LATERAL (SELECT body FROM ${schema}.records WHERE session = s.n AND ${clause}) r ON true
    WHERE s.id = ${id}`);
  if (rows.length === 0) throw sessionDeleted(id);
  const records: SessionRecord[] = rows.flatMap(({ body }) => (body === null ? [] : [JSON.parse(body)]));
  return records.sort((a, b) => a.seq - b.seq);
}

export async function* recordsAfter(
  connection: Connection,
  id: string,
  afterSeq: number,
): AsyncGenerator<SessionRecord> {
  for (let after = afterSeq; ; ) {
    const page = await recordsWhere(
      connection,
      id,
      sql`seq > ${after}::bigint ORDER BY seq LIMIT ${PAGE_RECORDS}`,
    );
    after = page.at(-1)?.seq ?? after;
    yield* page;
    if (page.length < PAGE_RECORDS) return;
  }
}

export async function readNotes({ query, schema }: Connection, id: string): Promise<NoteRecord[]> {
  const rows = await query<{ body: string }>(sql`
    SELECT body FROM ${schema}.notes JOIN ${schema}.sessions ON n = session WHERE id = ${id} ORDER BY seq`);
  return rows.map(({ body }) => JSON.parse(body));
}

/** Returns the `seq` of the record just before the last `messages` messages. */
function seqBefore(source: RecordSource, messages: number): number {
  let left = messages;
  for (const record of source.backwards()) {
    if (left === 0 || record.type === "header") return record.seq;
    if (record.type === "message") left--;
  }
  return 0;
}

export async function* follow(
  connection: Connection,
  { id, revision }: Summary,
  { last = FOLLOWED_FIRST, signal }: FollowOptions,
  warn: (warning: Warning) => void,
): AsyncGenerator<SessionRecord> {
  const source = new PartialSession(connection, id, revision);
  let after = await loadingAsNeeded(() => seqBefore(source, last));
  let isDown = false;
  do {
    try {
      for await (const record of recordsAfter(connection, id, after)) {
        after = record.seq;
        yield record;
      }
      isDown = false;
    } catch (error) {
      if (!(error instanceof TurnlogError) || error.code !== "unavailable") throw error;
      if (!isDown) warn({ code: "skipped", message: `Waiting to follow session ${id}. ${error.message}` });
      isDown = true;
    }
    // An abort rejects the wait, and ends the loop.
    await sleep(POLL_MS, undefined, { signal }).catch(() => {});
  } while (!signal?.aborted);
}

export const artifactsIn = (record: SessionRecord): string[] =>
  record.type === "message"
    ? partsOf(record, "tool_result").flatMap(({ artifact }) => artifact?.blob ?? [])
    : [];

/**
 * The newest records of a session as of one revision, and the blobs that have been read so far. If a reader
 * goes past them, this throws `NotLoaded`. The first load reaches back to the start of the window, which is
 * all that a request needs, and each later load doubles what is held.
 */
export class PartialSession implements RecordSource {
  readonly #connection: Connection;
  readonly #id: string;
  #records: SessionRecord[] = [];
  /** Every record from this `seq` on is held. */
  #from: number;
  /** The blobs that were asked for. Undefined stands for one that the session does not have. */
  readonly #blobs = new Map<string, Buffer | undefined>();

  constructor(connection: Connection, id: string, revision: number) {
    this.#connection = connection;
    this.#id = id;
    this.#from = revision + 1;
  }

  get isWhole(): boolean {
    return this.#from <= 1;
  }

  *backwards(): Generator<SessionRecord> {
    yield* this.#records.toReversed();
    if (this.isWhole) return;
    const { least, most } = FIRST_READ;
    const held = this.#records.length;
    const from = this.#from;
    const start =
      held < least
        ? sql`greatest(least(s.window_from - 1, ${from - least}), ${from - most})`
        : sql`${from - Math.max(held, PAGE_RECORDS)}`;
    throw new NotLoaded(() => this.#loadFrom(start));
  }

  forwards(): SessionRecord[] {
    if (this.isWhole) return this.#records;
    throw new NotLoaded(() => this.#loadFrom(sql`1`));
  }

  readonly blobs = (hash: string): Buffer | undefined => {
    if (this.#blobs.has(hash)) return this.#blobs.get(hash);
    throw new NotLoaded(() => this.#loadBlobs(hash));
  };

  /** Adds what the session's writer has just stored, and lets go of what the next request will not need. */
  advance(records: SessionRecord[], blobs: Map<string, Buffer>, windowFrom: number | undefined): void {
    for (const record of records) this.#records.push(record);
    for (const [hash, bytes] of blobs) this.#blobs.set(hash, bytes);
    if (windowFrom !== undefined && windowFrom - 1 > this.#from) {
      this.#from = windowFrom - 1;
      this.#records = this.#records.filter(({ seq }) => seq >= this.#from);
    }
    const bytes = [...this.#blobs.values()].reduce((sum, each) => sum + (each?.length ?? 0), 0);
    if (bytes > KEPT_BLOB_BYTES) this.#blobs.clear();
  }

  async #loadFrom(start: Sql): Promise<void> {
    // An imported session may have gaps. Taking one record from before `start` always makes progress.
    const { schema } = this.#connection;
    const first = sql`(SELECT coalesce(max(seq), 1) FROM ${schema}.records WHERE session = s.n AND seq <= ${start})`;
    const earlier = await recordsWhere(
      this.#connection,
      this.#id,
      sql`seq >= ${first} AND seq < ${this.#from}`,
    );
    this.#records = earlier.concat(this.#records);
    this.#from = earlier[0]?.seq ?? 1;
  }

  /**
   * Loads a blob, with others that the reader is likely to want. A request needs all the pictures in its
   * window. Long outputs are read singly or all together, so each load takes a few times more than the last.
   */
  async #loadBlobs(wanted: string): Promise<void> {
    const { query, schema } = this.#connection;
    const artifacts = new Set(this.#records.flatMap(artifactsIn));
    const isArtifact = artifacts.has(wanted);
    const alike = this.#records
      .flatMap(({ blobs = [] }) => blobs)
      .filter((hash) => artifacts.has(hash) === isArtifact && !this.#blobs.has(hash));
    const hashes = [wanted, ...alike.reverse().slice(0, isArtifact ? 3 * this.#blobs.size : undefined)];
    const rows = await query<{ hash: string | null; bytes: Buffer }>(sql`
      SELECT hash, bytes FROM ${schema}.sessions LEFT JOIN ${schema}.blobs ON session = n AND hash = ANY(${hashes})
      WHERE id = ${this.#id}`);
    if (rows.length === 0) throw sessionDeleted(this.#id);
    for (const hash of hashes) this.#blobs.set(hash, undefined);
    for (const { hash, bytes } of rows) if (hash !== null) this.#blobs.set(hash, bytes);
  }
}
