/** The undo and redo pages. The user sees the patch first, and confirms exactly that patch. */
import type { Workspace } from "../api/workspace.js";
import { describeNotice } from "../files/git/describe.js";
import type { Conflict } from "../files/undo/plan.js";
import { refusedReversal } from "../files/undo/refusal.js";
import type { Reversal } from "../files/undo/undo.js";
import { sha256 } from "../model/ids.js";
import { plural } from "../model/text.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { codeBlock } from "../operations/export/html/prose.js";
import { button, emptyNotice, type Fields, type WebPage } from "./layout.js";
import { countOf, link, type RequestContext } from "./request-context.js";
import { knownFile, knownWorkspace, patchByFile } from "./workspaces.js";

const NAMES = ["project", "session", "path", "action", "checkpoint", "skip"];

const fieldsOf = (request: RequestContext): Fields =>
  Object.fromEntries(NAMES.map((name) => [name, request.param(name)]));

/** Runs or previews the requested undo or redo. A refusal is returned as an outcome, and not thrown. */
async function reverse(request: RequestContext, workspace: Workspace, dryRun: boolean): Promise<Reversal> {
  const path = request.param("path");
  const checkpoint = countOf(request, "checkpoint");
  const paths = path === undefined ? undefined : [await knownFile(workspace, path)];
  const how = {
    dryRun,
    mask: request.mask,
    paths,
    session: request.param("session"),
    skipConflicts: request.param("skip") !== undefined,
  };
  try {
    if (request.param("action") === "redo") return await workspace.redo(how);
    return await (checkpoint === undefined
      ? workspace.undo({ ...how, turn: true })
      : workspace.restore(checkpoint, how));
  } catch (error) {
    return refusedReversal(error);
  }
}

const fingerprint = (plan: Reversal) => sha256(JSON.stringify(plan));

function conflictMarkup({ path, reason, hunks }: Conflict): Markup {
  const side = (label: string, text: string) => html`<p class="note">${label}</p>${codeBlock(text)}`;
  const shown = hunks.map(
    ({ line, now, before }) =>
      html`<div class="prose">${side(`Line ${line}, as it is now`, now)}${side("Before the agent wrote it", before)}</div>`,
  );
  return html`<div class="conflict"><p><code>${path}</code>: ${reason}</p>${shown}</div>`;
}

function notes({ git, skipped, conflicts, skippedConflicts }: Reversal): Markup {
  const warnings = [
    ...git.map(describeNotice),
    ...skipped.map(({ path, reason }) => `${path} is left as it is: ${reason}.`),
  ];
  return html`${warnings.map((text) => html`<p class="masked">${text}</p>`)}${[...conflicts, ...skippedConflicts].map(conflictMarkup)}`;
}

const page = (title: string, body: Markup): WebPage => ({
  title,
  section: "Changes",
  body: html`<section><header><h1>${title}</h1></header>${body}</section>`,
});

const backLink = (request: RequestContext) =>
  html`<a class="button" href="${link("/changes", { session: request.param("session"), project: request.param("project") })}">Back to the changes</a>`;

export async function previewPage(request: RequestContext, stale = false): Promise<WebPage> {
  const plan = await reverse(request, await knownWorkspace(request), true);
  const verb = request.param("action") === "redo" ? "Redo" : "Undo";
  const { outcome, targets, patch } = plan;
  if (outcome === "nothing")
    return page(
      verb,
      emptyNotice(
        `Nothing to ${verb.toLowerCase()}`,
        targets.length > 0 ? "That would change no file here." : "No such write still stands.",
        backLink(request),
      ),
    );
  const prompts = [...new Set(targets.flatMap(({ prompt }) => prompt ?? []))].map(
    (prompt) => html`<article class="prompt">${prompt}</article>`,
  );
  const shown = html`${prompts}${notes(plan)}${patch && patchByFile(patch)}`;
  if (outcome === "dry-run") {
    const confirm = button(
      "/undo",
      `${verb}, changing ${plural(plan.files.length, "file")}`,
      { ...fieldsOf(request), plan: fingerprint(plan) },
      "primary",
    );
    const changed =
      stale &&
      html`<p class="masked" role="alert">Nothing was done: the files have changed since you were asked. Look again.</p>`;
    return page(
      `${verb}: this is what would change`,
      html`${changed}<div class="actions">${confirm}${backLink(request)}</div>${shown}`,
    );
  }
  const harm = plan.conflicts.some(({ git }) => git)
    ? "git rewrote these files"
    : "it would erase later edits";
  const why =
    outcome === "conflict"
      ? harm
      : "a tool failed, never reported its end or overlapped another session, so this may hold your own edits or other work";
  const rest =
    outcome === "conflict" &&
    !request.param("skip") &&
    html`<a class="button" href="${link("/undo", { ...fieldsOf(request), skip: "conflicts" })}">Take back only what is clean</a>`;
  return page(
    `${verb} is refused`,
    html`<p role="alert">No file was changed: ${why}. To go ahead all the same, use the command with <code>--force</code>.</p><div class="actions">${rest}${backLink(request)}</div>${shown}`,
  );
}

export async function confirmedPage(request: RequestContext): Promise<WebPage> {
  const workspace = await knownWorkspace(request);
  // An agent may have written again since the preview was shown.
  if (fingerprint(await reverse(request, workspace, true)) !== request.param("plan"))
    return previewPage(request, true);
  const done = await reverse(request, workspace, false);
  if (done.outcome !== "done") return previewPage(request, true);
  const files = done.files.map(
    ({ path, change, merged }) =>
      html`<li><code>${path}</code> ${change}${merged && ", keeping later edits"}</li>`,
  );
  const isRedo = request.param("action") === "redo";
  const redo =
    !isRedo &&
    html`<a class="button" href="${link("/undo", { project: workspace.root, session: request.param("session"), action: "redo" })}">Redo</a>`;
  return page(
    isRedo ? "Redone" : "Taken back",
    html`<ul>${files}</ul>${notes(done)}<div class="actions">${redo}${backLink(request)}</div>`,
  );
}
