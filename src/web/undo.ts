/**
 * The undo and redo pages. A request names its checkpoints, and the user sees their patch first. The
 * confirmation carries that preview's id, which the library checks under the ledger's lock.
 */

import type { Workspace } from "../api/workspace.js";
import { describeNotice } from "../files/git/describe.js";
import { quoted } from "../files/patch.js";
import type { Conflict } from "../files/undo/plan.js";
import { refusedReversal } from "../files/undo/refusal.js";
import type { Reversal } from "../files/undo/undo.js";
import { TurnlogError } from "../model/errors.js";
import { formatNumberRanges, parseNumberRanges } from "../model/options.js";
import { plural, shellWord } from "../model/text.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { codeBlock } from "../operations/export/html/prose.js";
import { counted } from "../operations/review/changed-files.js";
import { button, emptyNotice, type WebPage, warning } from "./layout.js";
import { link, type RequestContext } from "./request-context.js";
import { type ReviewedFile, review, totalsOf } from "./review.js";
import { knownFile, knownWorkspace } from "./workspaces.js";

/** Separates the paths in `renamed`. No checkpoint's path contains it. */
export const PATH_SEPARATOR = "//";

/** `renamed` has the other names of a renamed `path`. `checkout` names a checkout of `session` that is gone. */
const NAMES = ["project", "session", "checkout", "checkpoints", "path", "renamed", "skip", "back"] as const;

const fieldsOf = (request: RequestContext) =>
  Object.fromEntries(NAMES.map((name) => [name, request.param(name)])) as Record<
    (typeof NAMES)[number],
    string | undefined
  >;

const pathsOf = (request: RequestContext) =>
  ["path", "renamed"].flatMap((name) => request.param(name)?.split(PATH_SEPARATOR) ?? []);

/** The changes of a checkout that is gone are undone in another, which may have no checkpoints of its own yet. */
const workspaceOf = async (request: RequestContext) =>
  request.param("checkout") ? request.store.workspace(request.param("project")) : knownWorkspace(request);

/**
 * Previews the requested undo or, given a preview's id, runs it. A refusal is returned as an outcome, and not
 * thrown. A request that names no checkpoints is for the newest turn.
 */
async function reverse(request: RequestContext, workspace: Workspace, expect?: string): Promise<Reversal> {
  const { session, checkout, checkpoints, skip } = fieldsOf(request);
  const paths = await Promise.all(
    pathsOf(request).map((path) => knownFile(workspace, path, { session, checkout })),
  );
  const how = {
    dryRun: expect === undefined,
    expect,
    mask: request.mask,
    paths: paths.length > 0 ? paths : undefined,
    session,
    checkout,
    skipConflicts: skip !== undefined,
  };
  const reversal =
    checkpoints === undefined
      ? workspace.undo({ ...how, turn: true })
      : workspace.revert(parseNumberRanges('"checkpoints"', checkpoints), how);
  return reversal.catch(refusedReversal);
}

/** Returns a link to redo the newest undo in `project`, if there is one to redo. */
export async function redoLink(
  { store }: RequestContext,
  { project, session, back }: { project?: string | undefined; session?: string | undefined; back: string },
): Promise<Markup | undefined> {
  if (project === undefined) return undefined;
  const redo = store.workspace(project).redo({ session, dryRun: true, stat: true });
  // If the session wrote in another repository that was once at this path, there is nothing to redo here.
  const isElsewhere = (error: unknown) => error instanceof TurnlogError && error.code === "not_found";
  const planned = await redo.catch((error) => (isElsewhere(error) ? undefined : refusedReversal(error)));
  const undo = planned?.targets[0];
  if (!undo || undo.foreignRoot) return undefined;
  return html`<a class="button" href="${link("/undo", { project, checkpoints: undo.id, back })}">Redo the last undo</a>`;
}

function conflictMarkup({ path, reason, hunks }: Conflict): Markup {
  const side = (label: string, text: string) =>
    text
      ? html`<p class="note">${label}</p>${codeBlock(text)}`
      : html`<p class="note">${label}: no lines</p>`;
  const shown = hunks.map(
    ({ line, now, before }) =>
      html`<div class="prose">${side(`Line ${line}, as it is now`, now)}${side("Before the agent wrote it", before)}</div>`,
  );
  return html`<div class="clash"><p><code>${path}</code>: ${reason}</p>${shown}</div>`;
}

function notes({ git, skipped, conflicts, skippedConflicts, newerTurn, elsewhere }: Reversal): Markup {
  const warnings = [
    ...git.map(describeNotice),
    ...skipped.map(
      ({ path, reason, cause }) =>
        `${path} ${cause ? "is left as it is" : "cannot be taken back"}: ${reason}.`,
    ),
    ...skippedConflicts.map(({ path }) => `${path} is skipped, and its change still stands.`),
    ...elsewhere.map((root) => `The session wrote nothing in this project. It wrote in ${root}.`),
    ...(newerTurn ? ["The newest turn has nothing to take back here, so this is an earlier one."] : []),
  ];
  return html`${warnings.map(warning)}${[...conflicts, ...skippedConflicts].map(conflictMarkup)}`;
}

/** Pairs each file of a preview with its part of the patch. */
function previewedFiles({ files, patch }: Reversal): ReviewedFile[] {
  const parts = new Map<string, string>();
  for (const part of patch?.split(/(?<=\n)(?=diff --git )/) ?? []) {
    const header = part.slice(0, part.indexOf("\n"));
    parts.set(header, (parts.get(header) ?? "") + part);
  }
  return files.map((file) => {
    const header = `diff --git ${quoted(`a/${file.path}`)} ${quoted(`b/${file.path}`)}`;
    const own = parts.get(Buffer.from(header, "latin1").toString()) ?? "";
    return {
      ...file,
      ...counted(own),
      patch: own,
      status: file,
      notes: [file.merged && "Later edits to this file are kept."],
    };
  });
}

const page = (title: string, workspace: Workspace, body: Markup): WebPage => ({
  title,
  section: "Changes",
  body: html`<section class="reviewing"><header><h1>${title}</h1><p class="note">In ${workspace.root}</p></header>${body}</section>`,
});

function backLink(request: RequestContext): Markup {
  const { back, session, project } = fieldsOf(request);
  const address = back?.startsWith("/changes?") ? back : link("/changes", { session, project });
  return html`<a class="button" href="${address}">Back to the changes</a>`;
}

/** Returns the command that does what the site refuses to. */
function forcingCommand(request: RequestContext, { root }: Workspace, { targets }: Reversal): string {
  const words = [
    ...["--checkpoint", "revert", formatNumberRanges(targets.map(({ id }) => id))],
    ...["session", "checkout"].flatMap((name) =>
      request.param(name) ? [`--${name}`, request.param(name) ?? ""] : [],
    ),
    ...pathsOf(request).flatMap((path) => ["--path", path.startsWith("-") ? `./${path}` : path]),
  ];
  return `cd ${shellWord(root)} && turnlog ${words.map(shellWord).join(" ")} --force`;
}

async function refusal(request: RequestContext, workspace: Workspace, plan: Reversal): Promise<Markup> {
  const harm = plan.conflicts.some(({ git }) => git)
    ? "git rewrote these files"
    : "it would erase later edits";
  const why =
    plan.outcome === "conflict"
      ? harm
      : "a tool failed, never reported its end or overlapped another session, so this may hold your own edits or other work";
  const skipping = { ...fieldsOf(request), skip: "conflicts" };
  const param = (name: string) => (name === "skip" ? skipping.skip : request.param(name));
  const hasClean =
    plan.outcome === "conflict" && (await reverse({ ...request, param }, workspace)).outcome === "dry-run";
  return html`<p role="alert">No file was changed: ${why}. To go ahead all the same, run this. It saves the files first, and a redo brings them back.</p>
<pre class="command" tabindex="0"><code>${forcingCommand(request, workspace, plan)}</code></pre>
<div class="actions">${hasClean && html`<a class="button" href="${link("/undo", skipping)}">Take back only what is clean</a>`}${backLink(request)}</div>`;
}

export async function previewPage(request: RequestContext, isStale = false): Promise<WebPage> {
  const workspace = await workspaceOf(request);
  const plan = await reverse(request, workspace);
  const { action, outcome, targets, folders, patch, preview } = plan;
  const verb = action === "redo" ? "Redo" : "Undo";
  const stale =
    isStale &&
    html`<p class="caution" role="alert">Nothing was done: the files or the checkpoints have changed since you were asked. Look again.</p>`;
  if (outcome === "nothing") {
    const why = targets.length > 0 ? "That would change no file here." : "None of that still stands.";
    return page(
      verb,
      workspace,
      html`${stale}${notes(plan)}${emptyNotice(`Nothing to ${verb.toLowerCase()}`, why, backLink(request))}`,
    );
  }
  const prompts = [...new Set(targets.toReversed().flatMap(({ prompt }) => prompt ?? []))];
  const ids = targets.map(({ id }) => id);
  const about = html`<div class="turn-heading"><div>${prompts.map((prompt) => html`<h2>${prompt}</h2>`)}<p class="note">${ids.length > 1 ? "Checkpoints" : "Checkpoint"} ${formatNumberRanges(ids)}${folders.map(({ path, change }) => html`<br>The folder ${path} would be ${change}.`)}</p></div></div>`;
  const files = previewedFiles(plan);
  const layout = { path: "/undo", params: fieldsOf(request), tools: totalsOf(files), isWhole: true };
  const shown = html`${about}${notes(plan)}${patch !== null && files.length > 0 && review(request, [{ files }], layout)}`;
  if (preview === null)
    return page(
      `${verb} is refused`,
      workspace,
      html`${stale}${await refusal(request, workspace, plan)}${shown}`,
    );
  const confirm = button(
    "/undo",
    `${verb}, changing ${plural(files.length, "file")}`,
    { ...fieldsOf(request), plan: preview },
    "primary",
  );
  return page(
    `${verb}: this is what would change`,
    workspace,
    html`${stale}<div class="actions">${confirm}${backLink(request)}</div>${shown}`,
  );
}

export async function confirmedPage(request: RequestContext): Promise<WebPage> {
  const workspace = await workspaceOf(request);
  const expect = request.param("plan");
  const done = expect === undefined ? undefined : await reverse(request, workspace, expect);
  if (!done || done.id === null) return previewPage(request, true);
  const isRepeat = done.outcome === "repeated";
  const files = isRepeat ? (await workspace.checkpoint(done.id)).files : done.files;
  const rows = files.map(
    (file) =>
      html`<li><code>${file.path}</code> ${file.change}${"merged" in file && file.merged === true && ", keeping later edits"}</li>`,
  );
  const once =
    isRepeat &&
    html`<p role="status">An earlier request did this, as checkpoint ${done.id}. Sending it again changed nothing more.</p>`;
  const isRedo = done.action === "redo";
  const redo =
    !isRedo &&
    html`<a class="button" href="${link("/undo", { project: workspace.root, checkpoints: done.id, back: request.param("back") })}">Redo</a>`;
  return page(
    isRedo ? "Redone" : "Taken back",
    workspace,
    html`${once}<ul>${rows}</ul>${notes(done)}<div class="actions">${redo}${backLink(request)}</div>`,
  );
}
