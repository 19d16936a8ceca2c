/** Finds the session and the turn that a file write belongs to. */

import type { SessionRecord } from "../model/records.js";
import { type Turn, turnId } from "../model/turns.js";
import { loadFold } from "../sessions/fold.js";
import type { SessionState } from "../sessions/state.js";
import { findTranscript, recordsBackwards, requireTranscript } from "../sessions/transcript.js";
import { currentTurn } from "../sessions/turns.js";
import type { Home } from "../storage/home.js";
import type { Author } from "./entries.js";

/** The parts of a session, open or stored, that its checkpoints need. */
export interface Owner {
  id: string;
  state: SessionState;
  backwards(): Iterable<SessionRecord>;
  /** Set for an in-memory session. None of its content, not even a prompt, may be written to disk. */
  ephemeral?: boolean;
}

export function storedOwner(home: Home, id: string): Owner {
  const file = requireTranscript(home, id);
  return { id, state: loadFold(home, file).state, backwards: () => recordsBackwards(file) };
}

/** Returns the session and its ancestors, root first. */
function lineageOf(home: Home, owner: Owner): Owner[] {
  const lineage = [owner];
  for (let parent = owner.state.parentId; parent; parent = lineage[0]?.state.parentId) {
    if (lineage.some(({ id }) => id === parent) || !findTranscript(home, parent)) break;
    lineage.unshift(storedOwner(home, parent));
  }
  return lineage;
}

export const turnOf = (owner: Owner): Turn | undefined => currentTurn(owner.state, owner.backwards);

/** Returns a write's sessions, turn and unmasked prompt. A subagent uses its root session's turn. */
export function placeInSession(
  home: Home,
  owner: Owner | undefined,
): Pick<Author, "sessions" | "turn" | "prompt"> {
  const lineage = owner ? lineageOf(home, owner) : [];
  const [root] = lineage;
  const turn = root && turnOf(root);
  return {
    sessions: lineage.map(({ id }) => id),
    turn: root && turnId(root.id, turn?.number ?? 0),
    prompt: root?.ephemeral ? undefined : turn?.prompt,
  };
}
