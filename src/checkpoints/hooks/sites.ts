/**
 * Which ledgers a call belongs in. A person undoes a turn from where they started the agent, so all that
 * lies within that workspace is recorded there, nested repositories too, wherever the agent has gone since.
 * Another project that the agent reaches into keeps its own record.
 */

import { existsSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { ifPresent } from "../../storage/files.js";
import { workspaceLayout } from "../../storage/layout.js";
import { registerWorkspace } from "../../workspaces/registry.js";
import { isWithin, realPath, workspaceRoot, writeTarget } from "../../workspaces/root.js";
import type { Site } from "../ledger.js";
import type { Call } from "./events.js";

/** A store, and the home folder of its user. */
export type StoreHome = Pick<Site, "home" | "userHome">;

export async function siteAt({ home, userHome }: StoreHome, root: string): Promise<Site> {
  // Registering marks the folder, which would bring back one that has been removed.
  if (!ifPresent(() => statSync(root))?.isDirectory())
    throw new TurnlogError("not_found", `There is no folder ${root}, so nothing in it has a checkpoint.`);
  return { home, userHome, root, id: await registerWorkspace(home, root) };
}

/** The workspace that a folder is in, unless it has never been registered. */
export async function knownSite(base: StoreHome, folder: string): Promise<Site | undefined> {
  const root = workspaceRoot(folder, base.userHome);
  return existsSync(workspaceLayout(root).marker) ? siteAt(base, root) : undefined;
}

/** Whether a scan of `root` goes into `folder`. It would not for a worktree kept in an ignored folder. */
async function scanReaches(root: string, folder: string, userHome: string): Promise<boolean> {
  if (!isWithin(folder, root) || isWithin(realPath(userHome), root)) return false;
  const { isScanned } = await import("../ignore-rules.js");
  return isScanned(root, relative(root, folder).split(sep));
}

/** A folder that is in no project falls to the session's workspace, whose ledger says that it is not covered. */
async function rootFor(folder: string, project: string, userHome: string): Promise<string> {
  const nearest = workspaceRoot(folder, userHome);
  // A project is a folder that claims what is in it. An unmarked one does not, nor does a home folder or /tmp.
  const isProject = nearest !== project && workspaceRoot(join(nearest, "-"), userHome) === nearest;
  return isProject && !(await scanReaches(project, nearest, userHome)) ? nearest : project;
}

/** The root of each workspace to watch during a call, with the files to watch there; none for a scan. */
export async function rootsFor(
  call: Call,
  project: string,
  userHome: string,
): Promise<Map<string, string[] | undefined>> {
  const roots = new Map<string, string[] | undefined>();
  for (const file of call.files ?? []) {
    const root = await rootFor(dirname(writeTarget(file)), project, userHome);
    roots.set(root, [...(roots.get(root) ?? []), file]);
  }
  // A command that runs somewhere else can still write to the project.
  if (!call.files)
    roots.set(project, undefined).set(await rootFor(call.folder, project, userHome), undefined);
  return roots;
}
