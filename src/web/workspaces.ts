/** Folders and files that a request names. Each must be one that the store's checkpoints already know. */
import { join } from "node:path";
import type { Workspace } from "../api/workspace.js";
import { TurnlogError } from "../model/errors.js";
import type { Visit } from "./visit.js";

export async function knownWorkspace({ store, param }: Visit, folder = param("project")): Promise<Workspace> {
  const { project } = await store.list({ project: folder, limit: 0 });
  if (project?.id) return store.workspace(project.path);
  throw new TurnlogError(
    "not_found",
    "turnlog has no checkpoints in that folder. They are made once hooks are installed: turnlog --install-hooks",
  );
}

/** `path` is from the workspace's root, exactly as a checkpoint has it. Gives it in full. */
export async function knownFile(workspace: Workspace, path: string): Promise<string> {
  const full = join(workspace.root, path);
  const isInside = !path.split(/[/\\]/).includes("..") && !path.includes("\0");
  const { checkpoints } = isInside
    ? await workspace.checkpoints({ paths: [full], limit: 1 })
    : { checkpoints: [] };
  if (checkpoints.some(({ files }) => files.some((file) => file.path === path))) return full;
  throw new TurnlogError("not_found", "No checkpoint in this project has that file.");
}
