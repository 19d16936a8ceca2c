/** Folders and files that a request names. Each must be one that the store's checkpoints already know. */
import { extname, join } from "node:path";
import { parsePatch } from "diff";
import type { Workspace } from "../api/workspace.js";
import { TurnlogError } from "../model/errors.js";
import { capped } from "../operations/export/blocks.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { codeBlock } from "../operations/export/html/prose.js";
import type { RequestContext } from "./request-context.js";

// A patch, folded by file.

/** A longer diff waits for a click. */
const OPEN_LINES = 150;

/** `actions` gives the links that go with a file, by its path. */
export function patchByFile(patch: string, actions?: (path: string) => Markup | false): Markup {
  const files = patch
    .split(/^(?=diff --git )/m)
    .filter(Boolean)
    .map((text) => {
      const start = text.search(/^@@ /m);
      const [head, hunks] = start < 0 ? [text, ""] : [text.slice(0, start), text.slice(start)];
      const [{ oldFileName = "", newFileName = "" } = {}] = parsePatch(head);
      const path = (newFileName === "/dev/null" ? oldFileName : newFileName).replace(/^[ab]\//, "");
      const count = (sign: RegExp) => hunks.match(sign)?.length ?? 0;
      const body = hunks
        ? codeBlock(capped(hunks), "diff", extname(path).slice(1))
        : html`<p class="attachment">${/^(?:GIT binary|Binary)/m.test(head) ? "A binary file." : "No line changed."}</p>`;
      const links = actions?.(path);
      return html`<details class="tool file"${count(/\n/g) <= OPEN_LINES && " open"}><summary><b>${path}</b><span></span><small><ins>+${count(/^\+/gm)}</ins> <del>−${count(/^-/gm)}</del></small></summary>${links && html`<p class="file-actions">${links}</p>`}${body}</details>`;
    });
  return html`${files}`;
}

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
