import { existsSync } from "node:fs";
import { familyOf, findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { derivedSessions } from "../catalog/summaries.js";
import { purgeDeleted } from "../catalog/text-index.js";
import { describeExperiences, type Experience, experienceRecords } from "../experiences/experiences.js";
import { checkChoice, TurnlogError } from "../model/errors.js";
import { undecidedExperiences } from "../model/refusals.js";
import type { Summary } from "../model/summary.js";
import type { Freed } from "./collect.js";
import { Deletion } from "./deletion.js";

export interface DeleteOptions {
  dryRun?: boolean;
  /** What becomes of the experiences that came from these sessions. It is needed if there are any. */
  experiences?: "keep" | "cleanup";
  /** The ids that a preview showed. If the session has gained a descendant since, nothing is deleted. */
  only?: string[];
}

export interface Deleted extends Freed {
  /** The session, then its descendants. */
  sessions: Summary[];
  experiences: Experience[];
  /** The sessions that stay, and hold some of the same text. */
  copies: { id: string; name: string | null; relation: "fork" | "copy" | "group" }[];
}

function copiesOf(context: StoreContext, family: Summary[]): Deleted["copies"] {
  const holding = new Set(family.map(({ id }) => id));
  const copies: Deleted["copies"] = [];
  const others = context.catalog
    .read(derivedSessions)
    .filter(({ scope }) => context.scope === undefined || scope === context.scope);
  // A fork of a fork holds the text too.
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

/** An index that cannot be purged, for want of room or because another process is in it, is thrown away. */
export function purgeIndex({ catalog }: StoreContext): void {
  if (!catalog.read(purgeDeleted, { writes: true })) catalog.discard();
}

export async function deleteSession(
  context: StoreContext,
  reference: string,
  options: DeleteOptions,
): Promise<Deleted> {
  const { home } = context;
  const { dryRun = false, experiences: choice, only } = options;
  if (choice !== undefined) checkChoice("experiences", choice, ["keep", "cleanup"]);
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
  if (derived.length > 0 && !choice && !dryRun) throw undecidedExperiences(derived.length);
  const [experiences, copies] = [describeExperiences(home, derived), copiesOf(context, sessions)];
  const deletion = new Deletion(home, dryRun, rootsOf(context, sessions));
  await deletion.remove(sessions, { forget: choice === "cleanup" ? derived : [] });
  if (!dryRun) purgeIndex(context);
  return {
    sessions,
    experiences,
    copies,
    ...(await deletion.finish(context.progress("Looking for shared blobs"))),
  };
}
