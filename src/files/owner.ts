/** Which session and which turn a write belongs to. */

import type { SessionRecord } from "../model/records.js";
import { type Turn, turnId } from "../model/turns.js";
import { loadFold } from "../sessions/fold.js";
import type { SessionState } from "../sessions/state.js";
import { findTranscript, recordsBackwards, requireTranscript } from "../sessions/transcript.js";
import { currentTurn } from "../sessions/turns.js";
import type { Home } from "../storage/home.js";
import type { Author } from "./entries.js";

/** A session, open or stored, as far as its checkpoints need to know it. */
export interface Owner {
  id: string;
  state: SessionState;
  backwards(): Iterable<SessionRecord>;
  /** Nothing of it may reach the disk, its prompts included. */
  ephemeral?: boolean;
}

export function storedOwner(home: Home, id: string): Owner {
  const file = requireTranscript(home, id);
  return { id, state: loadFold(home, file).state, backwards: () => recordsBackwards(file) };
}

/** The session and its ancestors, root first. */
function lineageOf(home: Home, owner: Owner): Owner[] {
  const lineage = [owner];
  for (let parent = owner.state.parentId; parent; parent = lineage[0]?.state.parentId) {
    if (lineage.some(({ id }) => id === parent) || !findTranscript(home, parent)) break;
    lineage.unshift(storedOwner(home, parent));
  }
  return lineage;
}

export const turnOf = (owner: Owner): Turn | undefined => currentTurn(owner.state, owner.backwards);

/** A subagent's write belongs to the turn that its root session is in. The prompt is not masked yet. */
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
