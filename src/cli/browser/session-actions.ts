/** What can be done to a session. Each asks what it needs to, and says what came of it. */
import { homedir } from "node:os";
import { EXPORT_FORMATS } from "../../exporters/formats.js";
import { TurnlogError } from "../../model/errors.js";
import type { Summary } from "../../model/summary.js";
import { clip, plural } from "../../model/text.js";
import { safeLine } from "../safe-text.js";
import type { Browser } from "./browser.js";
import { Pager } from "./pager.js";

/** Asks for one of `choices`, of which the start will do. */
async function choose<Choice extends string>(
  browser: Browser,
  label: string,
  choices: readonly Choice[],
  usual?: Choice,
): Promise<Choice | undefined> {
  for (;;) {
    const answer = await browser.ask(`${label} (${choices.join(", ")})${usual ? ` [${usual}]` : ""}:`);
    if (!answer) return answer === "" ? usual : undefined;
    const [match, ...others] = choices.filter((choice) => choice.startsWith(answer.toLowerCase()));
    if (match && others.length === 0) return match;
    browser.say(`Type one of ${choices.join(", ")}, or press Esc.`, "red");
  }
}

export async function rename(browser: Browser, { id, name }: Summary): Promise<void> {
  const answer = await browser.ask("Rename to:", { initial: name ?? "" });
  if (answer) browser.say(`Renamed to ${(await browser.store.rename(id, answer)).name}.`);
}

/** Gives the fork. */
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
  // No shell has seen the answer.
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
  const deleting = (dryRun: boolean, experiences?: "keep" | "cleanup") => {
    const options = { dryRun, experiences };
    return store.delete(id, options);
  };
  const family = await deleting(true, "keep");
  const page = browser.page();
  page.line("These will be deleted, and cannot be brought back. Their checkpoints stay.\n");
  for (const session of family) {
    const about = `${session.id} · ${plural(session.messages, "message")} · ${session.status}`;
    page.line(`  ${browser.label(session)}\n    ${page.paint("dim", safeLine(about))}`);
  }
  await browser.over(new Pager(browser, "Delete", page), async () => {
    if (!(await browser.confirm(`Delete ${plural(family.length, "session")} for good`))) return;
    const gone = await deleting(false).catch(async (error) => {
      if (!(error instanceof TurnlogError) || error.code !== "needs_confirmation") throw error;
      const choice = await choose(browser, "Experiences came from it", ["keep", "cleanup"]);
      return choice && deleting(false, choice);
    });
    browser.say(gone ? `Deleted ${plural(gone.length, "session")}.` : "Nothing was done.");
  });
}
