/** Which turn a checkpoint or an edit call belongs to. */
import type { Checkpoint } from "../checkpoints/entries.js";
import { storedOwner } from "../checkpoints/owner.js";
import { type Turn, turnNumber } from "../model/turns.js";
import { findTranscript } from "../sessions/transcript.js";
import { turnsBackwards } from "../sessions/turns.js";
import type { Home } from "../storage/home.js";
import { type Work, withAncestors } from "./find-work.js";
import type { CalledEdit } from "./transcript-edits.js";

export interface TurnOfWork {
  /** The session whose turn it is. Null for a write outside any session. */
  sessionId: string | null;
  /** Null if it is not known. */
  number: number | null;
  /** How the prompt began. */
  prompt: string | null;
}

export class TurnFinder {
  readonly #home: Home;
  readonly #parents: Map<string, string | null>;
  readonly #within: string | undefined;
  readonly #turns = new Map<string, (Turn & { time: string })[]>();

  /** Turns are those of the session `within` or, without one, of each root session. */
  constructor(home: Home, { sessions }: Work, within?: string) {
    this.#home = home;
    this.#parents = new Map(sessions.map(({ id, parentId }) => [id, parentId]));
    this.#within = within;
  }

  /** Newest first. */
  turnsOf(session: string): (Turn & { time: string })[] {
    if (!this.#turns.has(session) && findTranscript(this.#home, session)) {
      const { backwards, state } = storedOwner(this.#home, session);
      this.#turns.set(session, [...turnsBackwards(backwards(), state.turns)]);
    }
    return this.#turns.get(session) ?? [];
  }

  ofCheckpoint({ sessions: [root], turn, prompt, time }: Checkpoint): TurnOfWork {
    const [sessionId = null, number] = [this.#within ?? root, turnNumber(turn)];
    if (sessionId === null || (sessionId === root && number !== null))
      return { sessionId, number, prompt: prompt ?? null };
    // A subagent's write carries its root's turn, and an older ledger's has no number.
    return this.#latest(sessionId, (each) => each.time <= time);
  }

  ofEdit({ session, seq, time }: CalledEdit): TurnOfWork {
    const owner = this.#within ?? withAncestors(session, this.#parents).at(-1) ?? session;
    return this.#latest(owner, (each) => (owner === session ? each.seq <= seq : each.time <= time));
  }

  #latest(sessionId: string, hadBegun: (turn: Turn & { time: string }) => boolean): TurnOfWork {
    const turn = this.turnsOf(sessionId).find(hadBegun);
    return { sessionId, number: turn?.number ?? null, prompt: turn?.prompt ?? null };
  }
}
