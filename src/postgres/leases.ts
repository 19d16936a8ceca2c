/**
 * Gives each session one writer among all processes. The writer holds a lease, which it renews while the
 * session is open, and which runs out by the database's clock if the process dies or stalls.
 *
 * A lease alone is not enough, since a stalled process may wake and write. So taking a lease raises the
 * session's fencing number, and every write is conditional on the number that its writer was given.
 */

import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { TurnlogError } from "../model/errors.js";
import { GRACE_MS } from "../sessions/session-lock.js";
import type { WriterOptions } from "../sessions/writer.js";
import { type Connection, type Sql, sql, timerDelay } from "./connection.js";
import { sessionDeleted } from "./records.js";
import type { SavedFold } from "./session-rows.js";

const LONGEST_PAUSE_MS = 100;

export interface Lease {
  id: string;
  /** Names the process, and differs for each time that it opens a session. */
  holder: string;
  fence: number;
}

export const newHolder = (): string => `process ${process.pid} on ${hostname()}/${randomUUID()}`;

export const sessionRunning = (id: string, holder: string): TurnlogError =>
  new TurnlogError(
    "running",
    `Session ${id} is running: ${holder.split("/")[0]} is writing it. Wait for it to finish, or work on a fork.`,
    { hint: { to: "fork", id } },
  );

export const leaseLost = (id: string): TurnlogError =>
  new TurnlogError(
    "conflict",
    `Session ${id} was opened elsewhere after this process's lease on it ran out. Open it again, and repeat the call.`,
  );

type Granted = SavedFold & { fence: number };

export class Leases {
  /** The time at which a lease that is taken or renewed now will run out. */
  readonly expiry: Sql;
  readonly #connection: Connection;
  readonly #leaseMs: number;
  readonly #held = new Set<Lease>();
  #timer: NodeJS.Timeout | undefined;

  constructor(connection: Connection, leaseMs: number) {
    this.expiry = sql`now() + ${timerDelay(leaseMs)}::bigint * interval '1 millisecond'`;
    this.#connection = connection;
    this.#leaseMs = leaseMs;
  }

  /** Waits for the session's lease, and takes it. Returns the lease, and the session as it then is. */
  async take(id: string, { running = false, waitMs }: WriterOptions): Promise<[Lease, SavedFold]> {
    const { query, schema, server } = this.#connection;
    const holder = newHolder();
    const started = performance.now();
    for (let pause = 2; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const [row] = await query<Granted & { other: string | null; is_running: boolean }>(sql`
        WITH taken AS (
          UPDATE ${schema}.sessions
          SET holder = ${holder}, fence = fence + 1, leased_until = ${this.expiry}, running = ${running}
          WHERE id = ${id} AND (leased_until IS NULL OR leased_until < now() OR holder = ${holder})
          RETURNING id, fence, revision, fold)
        SELECT taken.*, s.holder AS other, s.running AS is_running
        FROM ${schema}.sessions s LEFT JOIN taken ON true WHERE s.id = ${id}`);
      if (!row) throw sessionDeleted(id);
      if (row.fence !== null) return [{ id, holder, fence: row.fence }, row];
      // A writer that is not running has the session for a single call, so it is waited for.
      const patience = waitMs ?? (row.is_running ? GRACE_MS : server.timeoutMs);
      if (performance.now() - started >= patience) throw sessionRunning(id, row.other ?? "another process");
      await sleep(pause * (0.5 + Math.random()));
    }
  }

  /**
   * Raises the fencing number of a lease, so that a write which is still on its way can no longer take
   * effect. Returns the session as it then is.
   */
  async retake(lease: Lease): Promise<SavedFold> {
    const { query, schema } = this.#connection;
    const [row] = await query<Granted>(sql`
      UPDATE ${schema}.sessions SET fence = fence + 1, leased_until = ${this.expiry}
      WHERE id = ${lease.id} AND holder = ${lease.holder} RETURNING id, fence, revision, fold`);
    if (!row) throw leaseLost(lease.id);
    lease.fence = row.fence;
    return row;
  }

  /** Whether this store has the session open. */
  holds(id: string): boolean {
    return [...this.#held].some((lease) => lease.id === id);
  }

  /** Renews `lease` from now on, until `stopRenewing`. */
  keepRenewing(lease: Lease): void {
    this.#held.add(lease);
    this.#timer ??= setInterval(() => void this.#renew(), timerDelay(this.#leaseMs / 3)).unref();
  }

  stopRenewing(lease: Lease): void {
    this.#held.delete(lease);
    if (this.#held.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  /** Skips locked rows, which are being written and so renewed anyway. Waiting for them could deadlock. */
  async #renew(): Promise<void> {
    const { query, schema } = this.#connection;
    const held = [...this.#held];
    try {
      await query(sql`
        UPDATE ${schema}.sessions SET leased_until = ${this.expiry} WHERE n IN (
          SELECT n FROM ${schema}.sessions
          WHERE id = ANY(${held.map(({ id }) => id)}) AND holder = ANY(${held.map(({ holder }) => holder)})
            AND leased_until IS NOT NULL
          FOR NO KEY UPDATE SKIP LOCKED)`);
    } catch (error) {
      // If the database stays away, the session's next call reports that. The fencing number keeps it safe.
      if (!(error instanceof TurnlogError)) throw error;
    }
  }
}
