/** Choosing which sessions travel. Unlike a list, the default is all of them. */
import { listSessions, type SessionFilter } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkDate, TurnlogError } from "../model/errors.js";
import { readRegistry } from "../workspaces/registry.js";
import { isWithin, realPath } from "../workspaces/root.js";
import type { About } from "./manifest.js";

export interface Choice {
  /** Whether it leaves anything out. */
  narrow: boolean;
  /** The ids of the chosen sessions in this store. */
  localIds(): Promise<Set<string>>;
  /** For a session on a remote, by what its manifest says. */
  takesSession(about: About): boolean;
  /** Checkpoints and experiences belong to a project, so any filter on sessions leaves them out. */
  takesProject(path: string | undefined): boolean;
}

function sessionTests(filter: SessionFilter): ((about: About) => boolean)[] {
  const { archived = "both", roots, children, profile, group, source, since, until, model, branch } = filter;
  checkDate("since", since);
  checkDate("until", until);
  const tests: (((about: About) => boolean) | false | undefined)[] = [
    archived !== "both" && ((about) => archived === (about.archived ?? false)),
    roots && ((about) => about.parentId === undefined),
    children !== undefined && ((about) => about.parentId === children),
    profile !== undefined && ((about) => about.profile === profile),
    group !== undefined && ((about) => about.group === group),
    source !== undefined && ((about) => about.source === source),
    since && (({ createdAt = "", updatedAt = createdAt }) => Date.parse(updatedAt) >= since.getTime()),
    until && (({ createdAt = "" }) => Date.parse(createdAt) < until.getTime()),
    model !== undefined &&
      (({ models = [] }) => models.some((each) => each.toLowerCase().includes(model.toLowerCase()))),
    branch !== undefined && (({ branches = [] }) => branches.includes(branch)),
  ];
  return tests.filter((test) => typeof test === "function");
}

export function choose(context: StoreContext, filter: SessionFilter): Choice {
  const { project, allProjects, repo, archived = "both", roots = false } = filter;
  if (project === "") throw new TurnlogError("bad_usage", '"project" is empty. Name a folder.');
  if (allProjects && project !== undefined)
    throw new TurnlogError("bad_usage", 'Give "project" or "allProjects", not both.');
  const known = project && readRegistry(context.home).paths.get(project);
  const root = project || repo ? known || context.rootOf(realPath(context.path(project))) : undefined;
  const inProject = (path?: string) => root === undefined || (path !== undefined && isWithin(path, root));
  const tests = sessionTests(filter);
  return {
    narrow: tests.length > 0 || root !== undefined,
    async localIds() {
      const all = { archived, roots, allProjects: root === undefined, limit: Number.MAX_SAFE_INTEGER };
      return new Set((await listSessions(context, { ...filter, ...all })).sessions.map(({ id }) => id));
    },
    takesSession: (about) => inProject(about.workdir) && tests.every((test) => test(about)),
    takesProject: (path) => tests.length === 0 && inProject(path),
  };
}
