/**
 * When a session is continued on two machines, each machine keeps its own messages under the original id, and
 * pulls the other machine's side as a fork, called a branch. So the same conversation may have a different id
 * on each machine.
 */

import type { StoreContext } from "../../catalog/store-context.js";
import { derivedSessions } from "../../catalog/summaries.js";
import { TurnlogError, toTurnlogError } from "../../model/errors.js";
import { findTranscript, readRecords } from "../../sessions/transcript.js";
import { withoutWarnings } from "../../storage/home.js";

export class Branches {
  readonly #context: StoreContext;
  #forks: Map<string, string[]> | undefined;

  constructor(context: StoreContext) {
    this.#context = context;
  }

  /** Returns the ids of the branches of session `root` that are in the store. */
  of(root: string): string[] {
    return (this.#all().get(root) ?? []).filter((id) => this.#rootOf(id) === root);
  }

  add(root: string, id: string): void {
    this.#all().set(root, [...(this.#all().get(root) ?? []), id]);
  }

  #all(): Map<string, string[]> {
    if (this.#forks) return this.#forks;
    this.#forks = new Map();
    for (const { id, forkedFrom } of this.#context.catalog.read(derivedSessions))
      if (forkedFrom) this.add(forkedFrom.id, id);
    return this.#forks;
  }

  /** Returns the id that a branch was split from. Undefined for a user's fork or an unreadable session. */
  #rootOf(id: string): string | undefined {
    const home = withoutWarnings(this.#context.home);
    const file = findTranscript(home, id);
    try {
      const [first] = file ? readRecords(home, file) : [];
      return first?.type === "header" ? first.branchOf?.id : undefined;
    } catch (error) {
      if (toTurnlogError(error) instanceof TurnlogError) return undefined;
      throw error;
    }
  }
}
