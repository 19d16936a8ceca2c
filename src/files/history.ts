/**
 * Works out which changes stand (are still in effect). Records are never edited: a change stands unless
 * a reversal (undo, redo, revert or restore) that itself stands has reversed it.
 *
 *     1 write   2 undo of 1   3 redo of 2        3 stands, so 2 does not, so 1 does.
 *
 * A reversal may take back only some paths of a target, so this is worked out for each path.
 */
import { TurnlogError } from "../model/errors.js";
import {
  type Change,
  type Checkpoint,
  isCaptured,
  type LedgerRecord,
  mayBelongTo,
  type PartialTarget,
} from "./entries.js";

/** A change that a reversal is asked to take back, and the checkpoint that it belongs to. */
export interface TargetChange {
  checkpoint: Checkpoint;
  change: Change;
}

/**
 * `left` means that an undo skipped the change as unsafe. Later undos skip it too, unless the user names its
 * checkpoint or its path.
 */
export type Standing = "stands" | "undone" | "left";

interface Reversed {
  by: number;
  /** The paths that were reversed. Missing if the whole checkpoint was. */
  only?: Set<string>;
  left: Set<string>;
  /** Whether the reversal changed no file. */
  isEmpty: boolean;
}

/**
 * Returns the checkpoints as an undo should see them. A checkpoint with `candidates` has changes that any of
 * several sessions may have made. It is presented as an unconfirmed part of one candidate's turn, so that an
 * undo of that turn asks for confirmation. That candidate is `session` or, if no session is given, the one
 * that wrote last. A checkpoint that already belongs to `session` (or, if none is given, to any session) is
 * left as it is.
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

/** Where a foreign checkpoint was made: its ledger's id and root, and its number and targets there. */
export interface Origin {
  checkout: string;
  root: string;
  id: number;
  targets: number[];
}

/** A named session, and its checkpoints from other checkouts, newest first. See foreign.ts. */
interface SessionView {
  session?: string;
  /** Whether the user named the one foreign checkout, so that every number is one of its own. */
  isPinned?: boolean;
  checkpoints?: Iterable<LedgerRecord>;
  origins?: Map<number, Origin>;
}

export class CheckpointHistory {
  /** Newest first, with any foreign checkpoints after the local ones. */
  readonly checkpoints: Checkpoint[] = [];
  /** By id, the origin of each foreign checkpoint. */
  readonly origins: Map<number, Origin>;
  readonly #view: SessionView;
  /** For each checkpoint id, its reversals, newest first. */
  readonly #reversals = new Map<number, Reversed[]>();

  constructor(ledger: { backwards(): Iterable<LedgerRecord> }, view: SessionView = {}) {
    this.origins = view.origins ?? new Map();
    this.#view = view;
    const ids = new Map(Array.from(this.origins, ([id, origin]) => [`${origin.checkout} ${origin.id}`, id]));
    for (const record of [...ledger.backwards(), ...(view.checkpoints ?? [])]) {
      if (record.type !== "checkpoint") continue;
      this.checkpoints.push(record);
      for (const id of record.targets ?? [])
        this.#addReversal(record, record.partial?.find((part) => part.id === id) ?? { id });
      for (const part of record.foreign ?? []) {
        const id = ids.get(`${part.checkout} ${part.id}`);
        if (id !== undefined) this.#addReversal(record, { ...part, id });
      }
    }
  }

  #addReversal({ id: by, files }: Checkpoint, { id, only, left }: PartialTarget): void {
    const reversed = { by, only: only && new Set(only), left: new Set(left), isEmpty: files.length === 0 };
    this.#reversals.set(id, [...(this.#reversals.get(id) ?? []), reversed]);
  }

  /** Returns the number that the user knows a checkpoint by. */
  numberOf(id: number): number {
    return this.origins.get(id)?.id ?? id;
  }

  /**
   * Returns the checkpoints numbered `from` to `to`, newest first. If a session was named, returns only that
   * session's. Each checkout numbers its checkpoints separately, so this throws if the session has
   * checkpoints with those numbers in more than one checkout.
   */
  range(from: number, to: number): Checkpoint[] {
    const { session, isPinned } = this.#view;
    const checkoutOf = ({ id }: Checkpoint) => this.origins.get(id)?.checkout;
    const numbered = this.checkpoints
      .filter((each) => !isPinned || checkoutOf(each))
      .filter(({ id }) => this.numberOf(id) >= from && this.numberOf(id) <= to);
    const matches = numbered.filter((each) => session === undefined || mayBelongTo(each, session));
    // If a local undo or redo has the same number as a foreign checkpoint, the foreign one is meant, because
    // the user can reach the local one without naming a session.
    const rivals = matches.filter((each) => checkoutOf(each) || (session && each.action === "write"));
    const checkouts = [...new Set(rivals.map(checkoutOf))];
    const label = from === to ? `Checkpoint ${from}` : `Checkpoints ${from}..${to}`;
    if (checkouts.length > 1) {
      const message = `${label} could be in ${checkouts.length} of the checkouts where that session wrote.`;
      throw new TurnlogError("ambiguous", message, { hint: "choose-checkout" });
    }
    const [checkout] = isPinned ? numbered.map(checkoutOf) : checkouts;
    for (const number of [from, to])
      if (!numbered.some((each) => checkoutOf(each) === checkout && this.numberOf(each.id) === number)) {
        const message = `${this.origins.size > 0 ? "That checkout" : "This workspace"} has no checkpoint ${number}.`;
        throw new TurnlogError("not_found", message, { hint: "list-checkpoints" });
      }
    if (matches.length > 0) return matches.filter((each) => checkoutOf(each) === checkout);
    const message = `${label} ${from === to ? "belongs" : "belong"} to another session.`;
    throw new TurnlogError("not_found", message, { hint: "widen-checkpoints" });
  }

  find(number: number): Checkpoint {
    return this.range(number, number)[0] as Checkpoint;
  }

  #reversalOf(id: number, path: string): Reversed | undefined {
    return this.#reversals
      .get(id)
      ?.find(({ by, only }) => (only?.has(path) ?? true) && this.standing(by, path) !== "undone");
  }

  /** Whether an undo moved past a checkpoint although none of its changes could be taken back. */
  isPassedOver({ id, files }: Checkpoint): boolean {
    const isLeft = ({ path }: Change) => this.standing(id, path) === "left";
    return (
      files.every((change) => isLeft(change) || this.#reversalOf(id, change.path)?.isEmpty) &&
      files.some((change) => isLeft(change) || !isCaptured(change) || change.movedIn)
    );
  }

  standing(id: number, path: string): Standing {
    const reversal = this.#reversalOf(id, path);
    return reversal ? (reversal.left.has(path) ? "left" : "undone") : "stands";
  }

  /** Whether any of a checkpoint's changes stands. A checkpoint with no files stands until reversed. */
  stands({ id, files }: Checkpoint): boolean {
    if (files.length === 0) return this.standing(id, "") === "stands";
    return files.some(({ path }) => this.standing(id, path) === "stands");
  }
}
