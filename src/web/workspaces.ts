/** Renders patches, and checks that a folder or file named in a request is known to the checkpoints. */
import { extname, join } from "node:path";
import { parsePatch } from "diff";
import type { Workspace } from "../api/workspace.js";
import { TurnlogError } from "../model/errors.js";
import { capped } from "../operations/export/blocks.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { codeBlock } from "../operations/export/html/prose.js";
import type { RequestContext } from "./request-context.js";

/** A file's diff starts collapsed if it has more lines than this. */
const OPEN_LINES = 150;

/** Renders a patch as one collapsible section per file. `actions` returns the links for a file's path. */
export function patchByFile(patch: string, actions?: (path: string) => Markup | false): Markup {
  const files = patch
    .split(/^(?=diff --git )/m)
    .filter(Boolean)
    .map((text) => {
      const start = text.search(/^@@ /m);
      const head = start < 0 ? text : text.slice(0, start);
      const hunks = text.slice(head.length);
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

/** Returns the absolute form of `path`, which must exactly match a checkpoint's workspace-relative path. */
export async function knownFile(workspace: Workspace, path: string): Promise<string> {
  const full = join(workspace.root, path);
  const isInside = !path.split(/[/\\]/).includes("..") && !path.includes("\0");
  const { checkpoints } = isInside
    ? await workspace.checkpoints({ paths: [full], limit: 1 })
    : { checkpoints: [] };
  if (checkpoints.some(({ files }) => files.some((file) => file.path === path))) return full;
  throw new TurnlogError("not_found", "No checkpoint in this project has that file.");
}
