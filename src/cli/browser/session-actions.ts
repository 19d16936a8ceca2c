/** The browser's actions on a session, with the questions that they ask. */

import { homedir } from "node:os";
import { RESUMABLE_AGENTS } from "../../agents/registry.js";
import { byteSize } from "../../model/figures.js";
import { choiceByPrefix } from "../../model/options.js";
import type { Summary } from "../../model/summary.js";
import { clip, plural } from "../../model/text.js";
import { EXPORT_FORMATS } from "../../operations/export/export.js";
import { safeLine } from "../safe-text.js";
import type { Browser } from "./browser.js";
import { Pager } from "./pager.js";
import { Resume } from "./screen.js";

/** Prompts until the answer identifies one of `choices`. A prefix is enough, and Enter picks `usual`. */
async function choose<Choice extends string>(
  browser: Browser,
  label: string,
  choices: readonly Choice[],
  usual?: Choice,
): Promise<Choice | undefined> {
  for (;;) {
    const answer = await browser.ask(`${label} (${choices.join(", ")})${usual ? ` [${usual}]` : ""}:`);
    if (!answer) return answer === "" ? usual : undefined;
    const match = choiceByPrefix(answer, choices);
    if (match) return match;
    browser.say(`Type one of ${choices.join(", ")}, or press Esc.`, "red");
  }
}

export async function rename(browser: Browser, { id, name }: Summary): Promise<void> {
  const answer = await browser.ask("Rename to:", { initial: name ?? "" });
  if (answer) browser.say(`Renamed to ${(await browser.store.rename(id, answer)).name}.`);
}

export async function fork(browser: Browser, { id }: Summary): Promise<Summary | undefined> {
  const name = await browser.ask("Fork as:");
  if (!name) return undefined;
  const forked = await browser.store.fork(id, name);
  browser.say(`Forked as ${forked.name}.`);
  return forked;
}

export async function exportSession(browser: Browser, { id }: Summary): Promise<void> {
  const to = await choose(browser, "Export as", EXPORT_FORMATS, "markdown");
  const secrets = to && (await choose(browser, "Secrets", ["mask", "keep"], "mask"));
  const folder = secrets && (await browser.ask("Into the folder [.]:"));
  if (folder === undefined) return;
  browser.say("Exporting…");
  // Expand `~` here, since the answer did not pass through a shell.
  const out = folder.replace(/^~(?=\/|$)/, () => homedir()) || ".";
  const { path, missingBlobs } = await browser.store.export(id, { out, to, redact: secrets === "mask" });
  if (missingBlobs.length === 0) browser.say(`Exported to ${path}`);
  else browser.say(`Exported to ${path}, without ${plural(missingBlobs.length, "missing blob")}.`, "yellow");
}

export async function toggleArchived(browser: Browser, session: Summary): Promise<void> {
  const label = clip(browser.label(session), 30);
  await browser.store[session.archived ? "restore" : "archive"](session.id);
  browser.say(session.archived ? `Restored ${label}.` : `Archived ${label}. Press A to see the archive.`);
}

export async function toggleTab(browser: Browser, { id }: Summary): Promise<void> {
  const isOpen = browser.tabs.tabs.some((tab) => tab.id === id);
  browser.tabs = await browser.store[isOpen ? "closeTab" : "openTab"](id);
}

export async function remove(browser: Browser, { id }: Summary): Promise<void> {
  const { store } = browser;
  browser.say("Finding what would be deleted…");
  const plan = await store.delete(id, { dryRun: true });
  const page = browser.page();
  const section = (heading: string, lines: string[]) => {
    if (lines.length > 0) page.line([page.paint("bold", heading), ...lines, "\n"].join("\n  "));
  };
  const about = (session: Summary) =>
    page.paint(
      "dim",
      safeLine(`  ${session.id} · ${plural(session.messages, "message")} · ${session.status}`),
    );
  section(
    "These sessions will be deleted for good. Their checkpoints stay.",
    plan.sessions.flatMap((session) => [browser.label(session), about(session)]),
  );
  section(
    "These sessions stay, and keep some of the text.",
    plan.copies.map((copy) => browser.shown(`${copy.name ?? copy.id} (${copy.relation})`)),
  );
  section(
    "These experiences came from the sessions to be deleted.",
    plan.experiences.map(({ text }) => browser.shown(text)),
  );

  browser.say("");
  await browser.over(new Pager(browser, "Delete", page), async () => {
    const asked = plan.experiences.length > 0;
    const experiences = asked ? await choose(browser, "The experiences", ["keep", "cleanup"]) : undefined;
    if (asked && !experiences) return browser.say("Nothing was done.");
    if (!(await browser.confirm(`Delete ${plural(plan.sessions.length, "session")} for good`))) return;
    const only = plan.sessions.map((each) => each.id);
    const { sessions, bytes } = await store.delete(id, { experiences, only });
    browser.say(`Deleted ${plural(sessions.length, "session")}, ${byteSize(bytes)} in all.`);
  });
}

/** Quits the browser by throwing `Resume`. The `--browse` command then starts the agent. */
export async function resume(browser: Browser, { id, source, sourceId }: Summary): Promise<void> {
  const own = sourceId !== null && RESUMABLE_AGENTS.includes(source) ? source : undefined;
  const agent = await choose(browser, "Resume in", RESUMABLE_AGENTS, own);
  if (!agent) return;
  browser.say("Preparing the session…");
  throw new Resume(await browser.store.resume(id, { in: agent }));
}
