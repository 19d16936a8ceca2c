/** What a push or a pull takes. Unlike a list, the default is everything. */
import {
  choose,
  chooseAmong,
  EVERY_SESSION,
  type Filter,
  narrows,
  resolveFilter,
  type SessionFilter,
} from "../../catalog/filter.js";
import type { StoreContext } from "../../catalog/store-context.js";
import type { Summary } from "../../model/summary.js";
import { blankSummary } from "../../sessions/summarize.js";
import type { About } from "./remote/manifest.js";

/** The filters that a manifest has the facts for. Any other is applied once the session has been fetched. */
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
  /** Whether it may leave anything out. */
  narrow: boolean;
  /** The ids of the chosen sessions in this store. */
  localIds(): Set<string>;
  /** The ids of the sessions on a remote that may be chosen, by what a manifest says of them. */
  candidates(sessions: Map<string, About>): Set<string>;
  /** Whether a candidate is chosen. `summarize` is called only if the manifest could not tell. */
  confirms(summarize: () => Summary): boolean;
  /** Checkpoints and experiences belong to a project, so any filter on sessions leaves them out. */
  takesProject(path: string | undefined): boolean;
}

export async function select(context: StoreContext, options: SessionFilter): Promise<TransferSelection> {
  const filter = await resolveFilter(context, options, EVERY_SESSION);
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
