/** Selects the checkpoints of a session's last turns, for a rewind. */

import { existsSync } from "node:fs";
import { TurnlogError } from "../../model/errors.js";
import { plural } from "../../model/text.js";
import { turnId } from "../../model/turns.js";
import { turnsBackwards } from "../../sessions/turns.js";
import type { Checkpoint } from "../entries.js";
import { rootsElsewhere, turnsInLedger } from "../find-sessions.js";
import type { Checkout } from "../ledger.js";
import type { Owner } from "../owner.js";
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
  const turns = await turnsInLedger(checkout, session);
  if (turns.length > 0 && turns.length < count) {
    const message = `Cannot rewind ${plural(count, "turn")}: the hooks saw ${turns.length}. Nothing was changed.`;
    throw new TurnlogError("bad_usage", message);
  }
  const ids = new Set<string | undefined>(turns.slice(0, count));
  return ({ turn }) => ids.has(turn);
}

/** Finds the workspace with a session's checkpoints: this one, else the session's, else the only other. */
export async function scopeOfHooked(
  here: WorkspaceScope,
  id: string,
  workdir?: string | null,
): Promise<WorkspaceScope> {
  const roots = await rootsElsewhere(await checkoutOf(here), id);
  const own = workdir && existsSync(workdir) ? here.context.rootOf(workdir) : undefined;
  const root = roots.find((each) => each === own) ?? roots[0];
  if (roots.length > 1 && root !== own) {
    const message = `Session ${id} wrote in several workspaces. Rewind it from one of them: ${roots.join(", ")}`;
    throw new TurnlogError("ambiguous", message);
  }
  return root ? { ...here, root, workdir: root } : here;
}
