/** Checks that a folder, file or session that a review page names is known to the store. */
import { join } from "node:path";
import type { Workspace } from "../api/workspace.js";
import type { SourceOptions } from "../files/options.js";
import { TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import type { RequestContext } from "./request-context.js";

export async function knownWorkspace(
  { store, param }: RequestContext,
  folder = param("project"),
): Promise<Workspace> {
  const { project } = await store.list({ project: folder, limit: 0 });
  if (project?.id) return store.workspace(project.path);
  throw new TurnlogError(
    "not_found",
    "turnlog has no checkpoints in that folder. They are made once hooks are installed: turnlog --install-hooks",
  );
}

/** Returns the absolute form of `path`, which must exactly match a checkpoint's workspace-relative path. */
export async function knownFile(
  workspace: Workspace,
  path: string,
  source: SourceOptions = {},
): Promise<string> {
  const full = join(workspace.root, path);
  const isInside = !path.split(/[/\\]/).includes("..") && !path.includes("\0");
  const { checkpoints } = isInside
    ? await workspace.checkpoints({ ...source, paths: [full], limit: 1 })
    : { checkpoints: [] };
  if (checkpoints.some(({ files }) => files.some((file) => file.path === path))) return full;
  throw new TurnlogError("not_found", "No checkpoint in this project has that file.");
}

/** Returns those of the sessions that are still stored, and their ancestors, by id. */
export async function knownSessions(
  { store }: RequestContext,
  ids: (string | null)[],
): Promise<Map<string, Summary>> {
  const sessions = new Map<string, Summary>();
  const wanted = new Set(ids);
  for (const id of wanted) {
    if (id === null) continue;
    try {
      const session = await store.inspect(id);
      sessions.set(id, session);
      wanted.add(session.parentId);
    } catch (error) {
      if (!(error instanceof TurnlogError) || error.code !== "not_found") throw error;
    }
  }
  return sessions;
}
