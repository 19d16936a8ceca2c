/** Delete and prune. */
import { existsSync } from "node:fs";
import { choose, descendantIds } from "../catalog/filter.js";
import type { StoreContext } from "../catalog/store-context.js";
import { summariesOf, summariesWhere } from "../catalog/summaries.js";
import { purgeDeleted } from "../catalog/text-index.js";
import { describeExperiences, type Experience, experienceRecords } from "../experiences/experiences.js";
import { checkChoice, checkCount, TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { plural } from "../model/text.js";
import { loadFold } from "../sessions/fold.js";
import { findTranscript } from "../sessions/transcript.js";
import { archiveSessions } from "../upkeep/archive.js";
import type { Freed } from "../upkeep/collect.js";
import { Deletion } from "../upkeep/delete.js";
import { type ProtectionOptions, type Spared, whySpared } from "../upkeep/prune.js";
import { familyOf, findSession, type SessionFilter, TIMES, toFilter, upToDate } from "./listing.js";

export interface DeleteOptions {
  dryRun?: boolean;
  /** What becomes of the experiences that came from these sessions. It is needed if there are any. */
  experiences?: "keep" | "cleanup";
}

export interface Deleted extends Freed {
  /** The session, then its descendants. */
  sessions: Summary[];
  experiences: Experience[];
  /** The sessions that stay, and hold some of the same text. */
  copies: { id: string; name: string | null; relation: "fork" | "copy" | "group" }[];
}

export interface PruneOptions extends Omit<SessionFilter, "roots" | "children">, ProtectionOptions {
  olderThanDays: number;
  by?: "updated" | "created";
  action?: "archive" | "delete";
  /** Only preview, whatever the `action`. */
  dryRun?: boolean;
  /** The ids that a preview showed. Whatever has come of age since is left for the next time. */
  only?: string[];
}

export interface Pruned extends Freed {
  action: "preview" | "archive" | "delete";
  /** With their descendants. */
  sessions: Summary[];
  spared: Spared[];
}

export function daysAgo(context: StoreContext, days: number): Date {
  checkCount("olderThanDays", days ?? -1, 0);
  return new Date(Math.max(0, context.home.now().getTime() - days * 86_400_000));
}

function copiesOf(context: StoreContext, family: Summary[]): Deleted["copies"] {
  const related =
    "WHERE summary ->> 'forkedFrom' IS NOT NULL OR summary ->> 'copyOf' IS NOT NULL OR summary ->> 'quotes' != '[]' ORDER BY created";
  const holding = new Set(family.map(({ id }) => id));
  const copies: Deleted["copies"] = [];
  const others = context.catalog.read((db) => summariesWhere(db, related));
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

function rootsOf(context: StoreContext, sessions: Summary[]): string[] {
  const folders = new Set(sessions.flatMap(({ workdir }) => workdir ?? []));
  return [...folders].filter(existsSync).map((folder) => context.rootOf(folder));
}

/** An index that cannot be purged, for want of room or because another process is in it, is thrown away. */
function purgeIndex({ catalog }: StoreContext): void {
  if (!catalog.read(purgeDeleted)) catalog.discard();
}

export const undecided = (experiences: number): TurnlogError =>
  new TurnlogError(
    "needs_confirmation",
    `Nothing was deleted: ${plural(experiences, "experience")} came from this session or its descendants. ` +
      "Pass --keep-derived-experiences or --cleanup-derived-experiences.",
  );

export async function deleteSession(
  context: StoreContext,
  reference: string,
  options: DeleteOptions,
): Promise<Deleted> {
  const { home } = context;
  const { dryRun = false, experiences: choice } = options;
  if (choice !== undefined) checkChoice("experiences", choice, ["keep", "cleanup"]);
  const sessions = await familyOf(context, (await findSession(context, reference, true)).id);
  const derived = experienceRecords(home).filter(({ sessionId }) =>
    sessions.some(({ id }) => id === sessionId),
  );
  if (derived.length > 0 && !choice && !dryRun) throw undecided(derived.length);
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

async function oldFamilies(context: StoreContext, options: PruneOptions): Promise<[Summary, ...Summary[]][]> {
  const { by = "updated" } = options;
  checkChoice("by", by, TIMES);
  const before = daysAgo(context, options.olderThanDays).getTime();
  const { filter } = await toFilter(
    context,
    { ...options, roots: true, children: undefined },
    { allProjects: false, roots: true },
  );
  const families = context.catalog.read((db) =>
    summariesOf(db, choose(db, filter, by, options.only).ids)
      // Of a transcript that cannot be read, not even the age is known.
      .filter((root) => root.revision > 0 && Date.parse(root[`${by}At`]) < before)
      .map((root) => [root, ...summariesOf(db, descendantIds(db, root.id))]),
  );
  const present = await upToDate(context, families.flat());
  return families.map(({ length }) => present.splice(0, length) as [Summary, ...Summary[]]);
}

export async function prune(context: StoreContext, options: PruneOptions): Promise<Pruned> {
  const { home } = context;
  const action = (!options.dryRun && options.action) || "preview";
  checkChoice("action", action, ["preview", "archive", "delete"]);
  const families = await oldFamilies(context, options);
  const deletion = new Deletion(home, action !== "delete", rootsOf(context, families.flat()));
  const [sessions, spared]: [Summary[], Spared[]] = [[], []];
  for (const family of families) {
    const protectedBy = whySpared(family, home.now(), options);
    // A writer may have come and gone since the listing.
    const check = () => {
      const revisionOf = (id: string) =>
        [findTranscript(home, id) ?? []].flat().map((file) => loadFold(home, file).state.revision)[0];
      if (family.some(({ id, revision }) => revisionOf(id) !== revision))
        throw new TurnlogError("running", "It has just been written.");
    };
    try {
      if (protectedBy) spared.push(protectedBy);
      else if (action === "archive") await archiveSessions(home, family, true);
      else await deletion.remove(family, action === "delete" ? { check } : {});
      if (!protectedBy) sessions.push(...family);
    } catch (error) {
      if (!(error instanceof TurnlogError) || error.code !== "running") throw error;
      spared.push({ session: family[0], reason: "running" });
    }
  }
  if (action === "delete" && sessions.length > 0) purgeIndex(context);
  return {
    action,
    sessions,
    spared,
    ...(await deletion.finish(context.progress("Looking for shared blobs"))),
  };
}
