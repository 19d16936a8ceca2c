/**
 * Works out which changes stand (are still in effect). Records are never edited: a change stands unless
 * a reversal (undo, redo, revert or restore) that itself stands has reversed it.
 *
 *     1 write   2 undo of 1   3 redo of 2        3 stands, so 2 does not, so 1 does.
 *
 * A reversal may take back only some paths of a target, so this is worked out for each path.
 */
import { TurnlogError } from "../model/errors.js";
import type { Change, Checkpoint, LedgerRecord } from "./entries.js";

/** A change that a reversal is asked to take back, and the checkpoint that it belongs to. */
export interface TargetChange {
  checkpoint: Checkpoint;
  change: Change;
}

/** `left`: an undo skipped the change as unsafe. Later undos do too, unless its id or path is given. */
export type Standing = "stands" | "undone" | "left";

interface Reversed {
  by: number;
  /** The paths that were reversed. Missing if the whole checkpoint was. */
  only?: Set<string>;
  left: Set<string>;
}

/**
 * Presents each checkpoint that has `candidates` as an unconfirmed part of one candidate's turn, so that an
 * undo of that turn stops to ask. The candidate is `session` or, without one, the candidate that wrote last.
 */
export function asUndoSees(
  ledger: { backwards(): Iterable<LedgerRecord> },
  session: string | undefined,
): { backwards(): Iterable<LedgerRecord> } {
  return {
    *backwards() {
      /** Newest first. */
      const laterTurns = new Set<string>();
      for (const record of ledger.backwards()) {
        if (record.type !== "checkpoint") continue;
        if (record.turn) laterTurns.add(record.turn);
        const { candidates, sessions } = record;
        if (!candidates || (session === undefined ? sessions.length > 0 : sessions.includes(session))) {
          yield record;
          continue;
        }
        const lastTurn = [...laterTurns].find((turn) => candidates.some((each) => each.turn === turn));
        const candidate = candidates.findLast((each) =>
          session === undefined ? !lastTurn || each.turn === lastTurn : each.sessions.includes(session),
        );
        yield candidate ? { ...record, ...candidate, unconfirmed: true } : record;
      }
    },
  };
}

export class CheckpointHistory {
  /** Newest first. */
  readonly checkpoints: Checkpoint[] = [];
  /** For each checkpoint id, its reversals, newest first. */
  readonly #reversals = new Map<number, Reversed[]>();

  constructor(ledger: { backwards(): Iterable<LedgerRecord> }) {
    for (const record of ledger.backwards()) {
      if (record.type !== "checkpoint") continue;
      this.checkpoints.push(record);
      for (const target of record.targets ?? []) {
        const { only, left } = record.partial?.find(({ id }) => id === target) ?? {};
        const reversed = { by: record.id, only: only && new Set(only), left: new Set(left) };
        this.#reversals.set(target, [...(this.#reversals.get(target) ?? []), reversed]);
      }
    }
  }

  find(id: number): Checkpoint {
    const found = this.checkpoints.find((checkpoint) => checkpoint.id === id);
    if (found) return found;
    const message = `This workspace has no checkpoint ${id}.`;
    throw new TurnlogError("not_found", message, { hint: "list-checkpoints" });
  }

  standing(id: number, path: string): Standing {
    const reversal = this.#reversals
      .get(id)
      ?.find(({ by, only }) => (only?.has(path) ?? true) && this.standing(by, path) !== "undone");
    return reversal ? (reversal.left.has(path) ? "left" : "undone") : "stands";
  }

  /** Whether any of a checkpoint's changes stands. A checkpoint with no files stands until reversed. */
  stands({ id, files }: Checkpoint): boolean {
    if (files.length === 0) return this.standing(id, "") === "stands";
    return files.some(({ path }) => this.standing(id, path) === "stands");
  }
}
