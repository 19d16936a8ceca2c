import type { Removed } from "../catalog/session-storage.js";
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import { checkOptions, choice, DRY_RUN, listOf, type OptionsOf, text } from "../model/options.js";
import type { Summary } from "../model/summary.js";

export const DELETE_OPTIONS = {
  dryRun: DRY_RUN,
  /** Whether to keep or forget the experiences from these sessions. A real run needs it if there are any. */
  experiences: choice(["keep", "cleanup"])
    .flag("--keep-derived-experiences", "keep the experiences that came from it", "keep")
    .flag("--cleanup-derived-experiences", "forget the experiences that came from it", "cleanup"),
  /** The session ids from a preview. If the session has gained a descendant since, nothing is deleted. */
  only: listOf(text()),
};
export type DeleteOptions = OptionsOf<typeof DELETE_OPTIONS>;

export interface Deleted extends Removed {
  /** The session, then its descendants. */
  sessions: Summary[];
  /** Sessions that are not deleted but contain some of the deleted text. */
  copies: { id: string; name: string | null; relation: "fork" | "copy" | "group" }[];
}

/** Returns the sessions among `others` that have text from the sessions `ids`. */
export function copiesOf(ids: string[], others: Summary[]): Deleted["copies"] {
  const holding = new Set(ids);
  const copies: Deleted["copies"] = [];
  // The loop also visits ids added during it, since a fork of a fork contains the text too.
  for (const origin of holding) {
    for (const { id, name, forkedFrom, copyOf, quotes } of others) {
      const relation =
        forkedFrom?.id === origin ? "fork" : copyOf === origin ? "copy" : quotes.includes(origin) && "group";
      if (!relation || holding.has(id)) continue;
      holding.add(id);
      copies.push({ id, name, relation });
    }
  }
  return copies;
}

export async function deleteSession(
  context: StoreContext,
  reference: string,
  options: DeleteOptions,
): Promise<Deleted> {
  checkOptions("delete", DELETE_OPTIONS, options);
  const { storage } = context;
  const { dryRun = false, experiences, only } = options;
  const session = await storage.find(reference, true);
  const sessions = await storage.family(session.id);
  const unseen = only && sessions.find(({ id }) => !only.includes(id));
  if (unseen)
    throw new TurnlogError(
      "conflict",
      `Session ${unseen.name ?? unseen.id} would be deleted too, and was not in the preview. Nothing was deleted. Try again to see the new list.`,
    );
  const copies = copiesOf(
    sessions.map(({ id }) => id),
    await storage.derived(),
  );
  const { experiences: derived, ...freed } = await storage.remove(sessions, { dryRun, experiences });
  return { sessions, experiences: derived, copies, ...freed };
}
