/** Which checkpoints belong to a session's last turns. */
import { TurnlogError } from "../model/errors.js";
import { plural } from "../model/text.js";
import { turnId } from "../model/turns.js";
import { turnsBackwards } from "../sessions/turns.js";
import type { Checkpoint } from "./entries.js";
import { turnsInLedger } from "./find-sessions.js";
import type { Site } from "./ledger.js";
import type { Owner } from "./owner.js";

type Includes = (checkpoint: Checkpoint) => boolean;

/** The turns from the prompt at `firstSeq` on. */
export function writtenSince(owner: Owner, firstSeq: number): Includes {
  const ids = new Set<string | undefined>();
  let began = "";
  for (const { number, seq, time } of turnsBackwards(owner.backwards(), owner.state.turns)) {
    if (seq < firstSeq) break;
    // Older ledgers name a turn by its prompt's `seq`.
    ids.add(turnId(owner.id, number)).add(`${owner.id}:${seq}`);
    began = time;
  }
  // A subagent's writes carry its root's turn, so only their time places them among its own turns.
  return ({ sessions, turn, time }) => (sessions[0] === owner.id ? ids.has(turn) : time >= began);
}

/** The last turns that the hooks saw. They may not have reached the transcript yet. */
export async function writtenInLastTurns(site: Site, session: string, count: number): Promise<Includes> {
  const turns = await turnsInLedger(site, session);
  if (turns.length > 0 && turns.length < count) {
    const message = `Cannot rewind ${plural(count, "turn")}: the hooks saw ${turns.length}. Nothing was changed.`;
    throw new TurnlogError("bad_usage", message);
  }
  const ids = new Set<string | undefined>(turns.slice(0, count));
  return ({ turn }) => ids.has(turn);
}
