/** The Changes page: the net diff of one session or one day, by file or by turn. */

import { localTime } from "../model/figures.js";
import { labelOf } from "../model/summary.js";
import { plural } from "../model/text.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { Changes, TurnChanges } from "../operations/review/changes.js";
import { dayStart, localDay } from "./filters.js";
import { emptyNotice, hidden, inputField, type WebPage } from "./layout.js";
import { link, type RequestContext, sessionPath } from "./request-context.js";
import { knownWorkspace, patchByFile } from "./workspaces.js";

/** Renders each file's diff. `undo` gives its undo link the session and the first checkpoint to revert. */
function files(
  changed: Changes["files"],
  project: string | null,
  undo: { session?: string; checkpoint?: number },
): Markup {
  const actions = (path: string) =>
    project !== null &&
    changed.some((file) => file.path === path && file.exact) &&
    html`<a href="${link("/blame", { project, path })}">Blame</a><a href="${link("/undo", { project, path, ...undo })}">Undo this file</a>`;
  return patchByFile(changed.map(({ patch }) => patch).join(""), actions);
}

function turnMarkup(project: string | null, turn: TurnChanges, isLast: boolean): Markup {
  const { sessionId, number, prompt, time, checkpoints } = turn;
  const undo = { session: sessionId ?? undefined, checkpoint: checkpoints[0] };
  const name = number === null ? "A turn" : `Turn ${number}`;
  const heading = sessionId ? html`<a href="${sessionPath(sessionId)}">${name}</a>` : name;
  const label = isLast ? "Undo this turn" : "Undo this turn and the later ones";
  const action =
    undo.checkpoint !== undefined &&
    html`<p><a class="button" href="${link("/undo", { project, ...undo })}">${label}</a></p>`;
  return html`<div class="turn"><article class="prompt"><header><b>${heading}</b><time>${localTime(time)}</time></header>${prompt ?? "No prompt was recorded."}${action}</article>
<div>${files(turn.files, project, undo)}</div></div>`;
}

/**
 * Picks the default project: the one that the server runs in, if it is a registered workspace, or else the
 * registered project with the newest session. `known` lists the folders of recent sessions.
 */
async function defaultProject({ store }: RequestContext): Promise<{ project?: string; known: string[] }> {
  const here = (await store.list({ limit: 0 })).project;
  const known = (await store.list({ allProjects: true, limit: 100 })).sessions.flatMap(
    ({ workdir }) => workdir ?? [],
  );
  for (const folder of here?.id ? [here.path] : new Set(known))
    if ((await store.list({ project: folder, limit: 0 })).project?.id) return { project: folder, known };
  return { known };
}

const NO_HOOKS = html`Install the hooks, and every file that an agent writes shows here, ready to be undone: <code>turnlog --install-hooks</code>. Without them, open a session and choose Changes to see the edits in its transcript.`;

async function ofDay(request: RequestContext) {
  const usual = await defaultProject(request);
  const project = request.param("project") ?? usual.project;
  if (project === undefined) return undefined;
  const workspace = await knownWorkspace(request, project);
  const [newest] = (await workspace.checkpoints({ limit: 1 })).checkpoints;
  const day = request.param("day") ?? localDay(new Date(newest?.time ?? Date.now()));
  const changes = await request.store.changes({
    project: workspace.root,
    since: dayStart(day),
    until: dayStart(day, 1),
    byTurn: true,
    mask: request.mask,
  });
  const form = html`<form action="/changes"><div class="fields">${inputField("project", "Project", workspace.root, "text", usual.known)}${inputField("day", "Day", day, "date")}${hidden({ by: request.param("by") })}<button>Show</button></div></form>`;
  return {
    changes,
    heading: html`<h1>Changes on ${day}</h1>${form}`,
    address: { project: workspace.root, day },
  };
}

async function ofSession(request: RequestContext, id: string) {
  const session = await request.store.inspect(id);
  const changes = await request.store.changes({ session: session.id, byTurn: true, mask: request.mask });
  const heading = html`<p class="kicker">Changes</p><h1><a href="${sessionPath(session.id)}">${labelOf(session)}</a></h1>`;
  return { changes, heading, address: { session: session.id } };
}

export async function changesPage(request: RequestContext): Promise<WebPage> {
  const session = request.param("session");
  const byTurn = request.param("by") === "turn";
  const found = await (session ? ofSession(request, session) : ofDay(request));
  if (!found)
    return { title: "Changes", section: "Changes", body: emptyNotice("No checkpoints yet", NO_HOOKS) };
  const { changes, heading, address } = found;
  const { root, turns = [], exact, skipped } = changes;
  const tab = (label: string, by?: string) =>
    html`<a class="button" href="${link("/changes", { ...address, by })}" aria-current="${(by === "turn") === byTurn ? "page" : "false"}">${label}</a>`;
  const sum = (side: "added" | "removed") => changes.files.reduce((lines, file) => lines + file[side], 0);
  const redo =
    root !== null &&
    exact &&
    html`<a class="button" href="${link("/undo", { project: root, session, action: "redo" })}">Redo the last undo</a>`;
  const tabs = html`<div class="actions tabs">${tab("By file")}${tab("By turn", "turn")}${redo}<span class="note">${plural(changes.files.length, "file")} <ins>+${sum("added")}</ins> <del>−${sum("removed")}</del></span></div>`;
  const notes = [
    !exact &&
      "Some of this comes from the transcript's edit calls, and not from checkpoints. It may be incomplete, and cannot be undone.",
    ...skipped.slice(0, 5).map(({ path, reason }) => `${path} is left out: ${reason}.`),
  ];
  const isLast = (turn: TurnChanges) =>
    turns.findLast(({ sessionId }) => sessionId === turn.sessionId) === turn;
  const shown = byTurn
    ? turns.map((turn) => turnMarkup(root, turn, isLast(turn)))
    : files(changes.files, root, {
        session,
        checkpoint: session ? turns.flatMap(({ checkpoints }) => checkpoints)[0] : undefined,
      });
  const nothing =
    (byTurn ? turns : changes.files).length === 0 &&
    emptyNotice(
      "No file was changed",
      session ? "This session wrote nothing that still stands." : "Choose another day or project.",
    );
  const body = html`<section><header>${heading}${tabs}${notes.map((note) => note && html`<p class="masked">${note}</p>`)}</header>${nothing || shown}</section>`;
  return { title: "Changes", section: "Changes", body };
}
