/** The Blame page: the agent, prompt and checkpoint behind each line of a file's current content. */
import { agentById } from "../agents/registry.js";
import { localTime } from "../model/figures.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { type BlamedLine, creditKey } from "../operations/review/blame.js";
import { emptyNotice, type WebPage } from "./layout.js";
import { link, type RequestContext } from "./request-context.js";
import { knownFile, knownWorkspace } from "./workspaces.js";

function author(line: BlamedLine): Markup | string {
  if (creditKey(line) === undefined) return "No agent is known";
  const { agent, sessionId, checkpoint, prompt, time, exact } = line;
  const evidence = exact ? `checkpoint ${checkpoint}` : time ? "from its transcript" : "from a git note";
  const facts = [agentById(agent ?? "")?.name ?? (!exact && agent), time && localTime(time), evidence]
    .filter(Boolean)
    .join(" · ");
  const label = prompt ?? "Its session's changes";
  return html`${sessionId && html`<a href="${link("/changes", { session: sessionId, by: "turn" })}">${label}</a>`}${facts}`;
}

export async function blamePage(request: RequestContext): Promise<WebPage> {
  const workspace = await knownWorkspace(request);
  const path = request.param("path") ?? "";
  const { lines } = await workspace.blame(await knownFile(workspace, path), { mask: request.mask });
  const runs: [BlamedLine, ...BlamedLine[]][] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run && creditKey(run[0]) === creditKey(line)) run.push(line);
    else runs.push([line]);
  }
  const rows = runs.map((run) => {
    const code = run.map(
      ({ line, text }) => html`<span id="L${line}"><i>${line}</i>${text.replace(/\r$/, "")}</span>`,
    );
    return html`<tr class="${creditKey(run[0]) !== undefined && "agent"}"><th scope="row">${author(run[0])}</th><td><pre><code>${code}</code></pre></td></tr>`;
  });
  const table =
    lines.length > 0
      ? html`<table class="blame">${rows}</table>`
      : emptyNotice("The file is empty", "It has no line to account for.");
  return {
    title: path,
    section: "Changes",
    body: html`<section><header><p class="kicker">Blame</p><h1>${path}</h1><p class="note">${workspace.root}</p></header>${table}</section>`,
  };
}
