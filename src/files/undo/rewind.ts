/** Selects the checkpoints of a session's turns, for a rewind or an undo of chosen turns. */

import { existsSync } from "node:fs";
import { TurnlogError } from "../../model/errors.js";
import type { NumberRange } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { turnId, turnNumber } from "../../model/turns.js";
import { findTranscript } from "../../sessions/transcript.js";
import { turnsBackwards } from "../../sessions/turns.js";
import type { Checkpoint } from "../entries.js";
import { locateSession, type OtherLedger, turnsInLedgers } from "../find-sessions.js";
import type { Checkout } from "../ledger.js";
import { type Owner, storedOwner } from "../owner.js";
import { checkoutOf, type WorkspaceScope } from "../scope.js";

type Includes = (checkpoint: Checkpoint) => boolean;

/** Returns a test for the checkpoints written since the prompt whose record is at `firstSeq`. */
export function writtenSince(owner: Owner, firstSeq: number): Includes {
  const ids = new Set<string | undefined>();
  let began = "";
  for (const { number, seq, time } of turnsBackwards(owner.backwards(), owner.state.turns)) {
    if (seq < firstSeq) break;
    // Older ledgers name a turn by its prompt's `seq`.
    ids.add(turnId(owner.id, number)).add(`${owner.id}:${seq}`);
    began = time;
  }
  // A subagent's checkpoints carry the root session's turn id, so they are selected by time instead.
  return ({ sessions, turn, time }) => (sessions[0] === owner.id ? ids.has(turn) : time >= began);
}

/** Returns a test for the checkpoints of the last turns seen by hooks, which the transcript may lack. */
export async function writtenInLastTurns(
  checkout: Checkout,
  session: string,
  count: number,
): Promise<Includes> {
  const turns = await turnsInLedgers(checkout, session, (await locateSession(checkout, session)).foreign);
  if (turns.length > 0 && turns.length < count) {
    const message = `Cannot rewind ${plural(count, "turn")}: the hooks saw ${turns.length}. Nothing was changed.`;
    throw new TurnlogError("bad_usage", message);
  }
  const ids = new Set<string | undefined>(turns.slice(0, count));
  return ({ turn }) => ids.has(turn);
}

/** Returns a test for the checkpoints of a range of turns. Throws if `from` is past the last turn. */
export async function writtenInTurns(
  { context: { home }, owner }: WorkspaceScope,
  checkout: Checkout,
  session: string,
  { from, to }: Required<NumberRange>,
  foreign: OtherLedger[],
): Promise<Includes> {
  const stored = owner?.id === session ? owner : findTranscript(home, session) && storedOwner(home, session);
  const turns = stored ? [...turnsBackwards(stored.backwards(), stored.state.turns)] : [];
  const hooked = (await turnsInLedgers(checkout, session, foreign)).filter((id) =>
    id.startsWith(`${session}#`),
  );
  const total = hooked.reduce((most, id) => Math.max(most, turnNumber(id) ?? 0), turns[0]?.number ?? 0);
  if (from > total) {
    const message = `There is no turn ${from}: session ${session} has ${plural(total, "turn")}.`;
    throw new TurnlogError("bad_usage", message);
  }
  return ({ sessions, turn, time }) => {
    // A subagent's write has its root session's turn, and an old record has no number, so these go by time.
    const recorded = sessions[0] === session ? turnNumber(turn) : null;
    const number = recorded ?? turns.find((each) => each.time <= time)?.number ?? 0;
    return number >= from && number <= to;
  };
}

/** Finds the workspace with a session's checkpoints: this one, else the session's, else the only other. */
export async function scopeOfHooked(
  here: WorkspaceScope,
  id: string,
  workdir?: string | null,
): Promise<WorkspaceScope> {
  const { elsewhere: roots } = await locateSession(await checkoutOf(here, { quiet: true }), id);
  const own = workdir && existsSync(workdir) ? here.context.rootOf(workdir) : undefined;
  const root = roots.find((each) => each === own) ?? roots[0];
  if (roots.length > 1 && root !== own) {
    const message = `Session ${id} wrote in several workspaces. Rewind it from one of them: ${roots.join(", ")}`;
    throw new TurnlogError("ambiguous", message);
  }
  return root ? { ...here, root, workdir: root } : here;
}
