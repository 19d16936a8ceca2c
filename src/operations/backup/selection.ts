/** Selects the sessions and projects for a push or a pull. With no filter, everything is selected. */

import { choose, chooseAmong } from "../../catalog/choose.js";
import type { Filter } from "../../catalog/conditions.js";
import { narrows } from "../../catalog/conditions.js";
import { EVERY_SESSION, resolveFilter, type SessionFilter } from "../../catalog/filter.js";
import type { StoreContext } from "../../catalog/store-context.js";
import type { Summary } from "../../model/summary.js";
import { blankSummary } from "../../sessions/summarize.js";
import type { Registry } from "../../workspaces/registry.js";
import type { About } from "./remote/manifest.js";

/** The filters that a remote's manifest can answer. Other filters apply after a session is downloaded. */
const IN_MANIFEST = [
  "archived",
  "roots",
  "children",
  "profile",
  "group",
  "source",
  "model",
  "branch",
  "since",
  "until",
];

export interface TransferSelection {
  /** Whether a filter is set, so that something may be left out. */
  narrow: boolean;
  /** Returns the ids of the selected sessions in this store. */
  localIds(): Set<string>;
  /** Returns the ids of the remote sessions that pass the filters that a manifest can answer. */
  candidates(sessions: Map<string, About>): Set<string>;
  /** Whether a candidate passes the remaining filters. `summarize` is called only if there are any. */
  confirms(summarize: () => Summary): boolean;
  /** Whether a project's checkpoints and lessons are selected. Any filter but by project excludes them. */
  takesProject(path: string | undefined): boolean;
}

export async function select(
  context: StoreContext,
  options: SessionFilter,
  onRemote?: Registry["checkouts"],
): Promise<TransferSelection> {
  const filter = await resolveFilter(context, options, EVERY_SESSION, onRemote);
  const conditions = Object.entries(filter.conditions);
  const part = (inManifest: boolean): Filter => ({
    projects: inManifest ? filter.projects : undefined,
    conditions: Object.fromEntries(conditions.filter(([name]) => IN_MANIFEST.includes(name) === inManifest)),
  });
  return {
    narrow: narrows(filter),
    localIds: () => new Set(context.catalog.read((db) => choose(db, filter), { check: "all" })),
    candidates: (sessions) =>
      chooseAmong(
        Array.from(sessions, ([id, about]) => ({
          ...blankSummary(id),
          updatedAt: about.createdAt ?? "",
          ...about,
        })),
        part(true),
      ),
    confirms: (summarize) => !narrows(part(false)) || chooseAmong([summarize()], part(false)).size > 0,
    takesProject: (path) =>
      conditions.length === 0 &&
      (filter.projects?.some((project) => path !== undefined && project.includes(path)) ?? true),
  };
}
