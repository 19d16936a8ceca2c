/** The Blame page: the agent, prompt and checkpoint behind each line of a file's current content. */
import { posix } from "node:path";
import { agentById } from "../agents/registry.js";
import { localTime } from "../model/figures.js";
import type { Summary } from "../model/summary.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { type BlamedLine, creditKey } from "../operations/review/blame.js";
import { turnAnchor } from "./changed-turns.js";
import { lineMarkup, shownLine, tokensOf } from "./diff.js";
import { emptyNotice, type WebPage } from "./layout.js";
import { link, type RequestContext, turnPath } from "./request-context.js";
import { knownFile, knownSessions, knownWorkspace } from "./workspaces.js";

/** Returns the stored session in which a line's turn is counted: for a subagent's line, its root session. */
function rootOf({ sessionId }: BlamedLine, sessions: Map<string, Summary>): string | undefined {
  const lineage = new Set([sessionId ?? ""]);
  for (const id of lineage) lineage.add(sessions.get(id)?.parentId ?? id);
  return sessions.get([...lineage].at(-1) ?? "")?.id;
}

function author(line: BlamedLine, session: string | undefined): Markup | string {
  if (creditKey(line) === undefined) return "No agent is known";
  const { agent, checkpoint, turnNumber, prompt, time, exact, observed, workspace } = line;
  const evidence = exact ? `checkpoint ${checkpoint}` : time ? "from its transcript" : "from a git note";
  const facts = [
    agentById(agent ?? "")?.name ?? (!exact && agent),
    turnNumber && `turn ${turnNumber}`,
    time && localTime(time),
    evidence,
    observed && "observed",
  ];
  if (!session) return [prompt, ...facts].filter(Boolean).join(" · ");
  const changes = link("/changes", { session, project: workspace, by: "turn" });
  return html`<a href="${turnPath(session, turnNumber)}" title="${prompt}">${prompt ?? "Its session"}</a>${facts.filter(Boolean).join(" · ")} · <a href="${changes}#${turnAnchor(session, turnNumber)}">diff</a>`;
}

export async function blamePage(request: RequestContext): Promise<WebPage> {
  const workspace = await knownWorkspace(request);
  const path = request.param("path") ?? "";
  const { lines } = await workspace.blame(await knownFile(workspace, path), { mask: request.mask });
  const sessions = await knownSessions(
    request,
    lines.map(({ sessionId }) => sessionId),
  );
  const tokens = tokensOf(
    lines.map(({ text }) => shownLine(text)),
    posix.extname(path).slice(1),
  );
  const runs: [BlamedLine, ...BlamedLine[]][] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run && creditKey(run[0]) === creditKey(line)) run.push(line);
    else runs.push([line]);
  }
  const blocks = runs.map((run) => {
    const [first] = run;
    const session = rootOf(first, sessions);
    // The numbers are out of the tab order, since the link beside them leads to the same turn.
    const number = (line: number) =>
      session ? html`<a href="${turnPath(session, first.turnNumber)}" tabindex="-1">${line}</a>` : line;
    const rows = run.map(
      ({ line }) =>
        html`<tr id="L${line}"><td class="number">${number(line)}</td><td class="code">${lineMarkup(tokens[line - 1])}</td></tr>`,
    );
    return html`<div class="${creditKey(first) !== undefined && "by-agent"}"><p class="author">${author(first, session)}</p><table class="lines"><colgroup><col class="number"><col></colgroup>${rows}</table></div>`;
  });
  const shown =
    lines.length > 0
      ? html`<div class="blamed">${blocks}</div>`
      : emptyNotice("The file is empty", "It has no line to account for.");
  return {
    title: path,
    section: "Changes",
    body: html`<section class="reviewing"><header><p class="kicker">Blame</p><h1>${path}</h1><p class="note">${workspace.root}</p></header>${shown}</section>`,
  };
}
