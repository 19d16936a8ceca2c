import { existsSync } from "node:fs";
import { familyOf, findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { derivedSessions } from "../catalog/summaries.js";
import { purgeDeleted } from "../catalog/text/text-index.js";
import { TurnlogError } from "../model/errors.js";
import { checkOptions, choice, DRY_RUN, listOf, type OptionsOf, text } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { plural } from "../model/text.js";
import { describeExperiences, type Experience, experienceRecords } from "../workspaces/experiences.js";
import type { Freed } from "./removal/collect-blobs.js";
import { Deletion } from "./removal/deletion.js";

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

export interface Deleted extends Freed {
  /** The session, then its descendants. */
  sessions: Summary[];
  experiences: Experience[];
  /** Sessions that are not deleted but contain some of the deleted text. */
  copies: { id: string; name: string | null; relation: "fork" | "copy" | "group" }[];
}

/** The error for a deletion that did not say whether to keep the experiences derived from the session. */
export const undecidedExperiences = (count: number): TurnlogError =>
  new TurnlogError(
    "needs_confirmation",
    `Nothing was deleted: ${plural(count, "experience")} came from this session or its descendants. Choose to keep them or clean them up.`,
    { hint: "choose-experiences" },
  );

function copiesOf(context: StoreContext, family: Summary[]): Deleted["copies"] {
  const holding = new Set(family.map(({ id }) => id));
  const copies: Deleted["copies"] = [];
  const others = context.catalog
    .read(derivedSessions)
    .filter(({ scope }) => context.scope === undefined || scope === context.scope);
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

export function rootsOf(context: StoreContext, sessions: Summary[]): string[] {
  const folders = new Set(sessions.flatMap(({ workdir }) => workdir ?? []));
  return [...folders].filter(existsSync).map((folder) => context.rootOf(folder));
}

/** Purges deleted text from the index. Discards the index if that fails (disk full, or in use elsewhere). */
export function purgeIndex({ catalog }: StoreContext): void {
  if (!catalog.read(purgeDeleted, { writes: true })) catalog.discard();
}

export async function deleteSession(
  context: StoreContext,
  reference: string,
  options: DeleteOptions,
): Promise<Deleted> {
  checkOptions("delete", DELETE_OPTIONS, options);
  const { home } = context;
  const { dryRun = false, experiences: fate, only } = options;
  const sessions = await familyOf(context, (await findSession(context, reference, true)).id);
  const unseen = only && sessions.find(({ id }) => !only.includes(id));
  if (unseen)
    throw new TurnlogError(
      "conflict",
      `Session ${unseen.name ?? unseen.id} would be deleted too, and was not in the preview. Nothing was deleted. Try again to see the new list.`,
    );
  const derived = experienceRecords(home).filter(({ sessionId }) =>
    sessions.some(({ id }) => id === sessionId),
  );
  if (derived.length > 0 && !fate && !dryRun) throw undecidedExperiences(derived.length);
  const experiences = describeExperiences(home, derived);
  const copies = copiesOf(context, sessions);
  const deletion = new Deletion(home, dryRun, rootsOf(context, sessions));
  await deletion.remove(sessions, { forget: fate === "cleanup" ? derived : [] });
  if (!dryRun) purgeIndex(context);
  const freed = await deletion.finish(context.progress("Looking for shared blobs"));
  return { sessions, experiences, copies, ...freed };
}
