/** Undo, redo and revert in the browser. The user sees the patch first, and confirms exactly that patch. */

import type { Workspace } from "../../api/workspace.js";
import { describeNotice } from "../../files/git/describe.js";
import type { ReverseOptions } from "../../files/options.js";
import { refusedReversal } from "../../files/undo/refusal.js";
import type { Reversal } from "../../files/undo/undo.js";
import { TurnlogError } from "../../model/errors.js";
import type { Summary } from "../../model/summary.js";
import { plural, shellWord } from "../../model/text.js";
import { isPresent } from "../../workspaces/root.js";
import { printConflict, printPatch } from "../print/changes.js";
import { headlineOf, wordingOf } from "../print/reversal.js";
import type { Browser } from "./browser.js";
import { Pager } from "./pager.js";

/**
 * Returns the session's workspace. If the session's folder is gone, returns the current workspace, which can
 * read the checkpoints of removed checkouts.
 */
export function workspaceOf({ store }: Browser, { workdir }: Summary): Workspace {
  const own = workdir ? store.workspace(workdir) : undefined;
  if (own) return isPresent(own.root) ? own : store.workspace();
  throw new TurnlogError("not_found", "This session names no folder, so it has no checkpoints.");
}

/**
 * Returns the command line that forces this undo, redo or revert. It is a single command even for several
 * checkpoints, so that they are all reversed or none is, and one redo brings them all back.
 */
export function forcingCommand({ action, targets }: Reversal, session: string): string {
  const [only, second] = targets;
  if (!only || second)
    return `turnlog --${action === "redo" ? "redo" : "undo --turn"} --session ${shellWord(session)} --force`;
  const source = only.foreignRoot ? ` --session ${shellWord(session)} --checkout ${only.checkout}` : "";
  return `turnlog --checkpoint revert ${only.id}${source} --force`;
}

/** Previews, confirms and runs `reverse`, a workspace's undo, redo or revert. `verb` is its display name. */
export async function takeBack(
  browser: Browser,
  verb: string,
  session: Summary,
  reverse: (options: ReverseOptions) => Promise<Reversal>,
): Promise<void> {
  const planned = await reverse({ session: session.id, dryRun: true }).catch(refusedReversal);
  const { outcome, targets, conflicts, skipped, patch, preview } = planned;
  if (outcome === "nothing")
    return browser.say(
      targets.length > 0 ? "That would change no file here." : `Nothing to ${verb.toLowerCase()}.`,
    );

  const page = browser.page();
  for (const conflict of conflicts) printConflict(page, conflict);
  for (const { path, reason } of skipped)
    page.line(page.paint("yellow", browser.shown(`${path} cannot be taken back: ${reason}.`)));
  for (const notice of planned.git) page.line(page.paint("yellow", browser.shown(describeNotice(notice))));
  if (patch) printPatch(page, patch);
  const { did, numbers } = wordingOf(planned);
  // Reverting an undo is a redo.
  const title = `${planned.action === "redo" ? "Redo" : verb} ${numbers}`;
  const pager = new Pager(browser, title, page);

  // The browser never overwrites the user's own edits. That needs the command, with `--force`.
  if (preview === null) {
    const harm = conflicts.some(({ git }) => git) ? "git rewrote these files" : "it would erase later edits";
    const why =
      outcome === "conflict" ? harm : "its tool failed, never reported its end or overlapped another session";
    const way = forcingCommand(planned, session.id);
    browser.say(`No file was changed: ${why}. To go ahead, in the project: ${way}`, "yellow");
    return browser.show(pager);
  }
  if (!(await browser.over(pager, () => browser.confirm(title)))) return;
  // An agent may have written again while the question was open.
  const done = await reverse({ session: session.id, expect: preview }).catch(refusedReversal);
  if (done.outcome === "repeated") return browser.say(`That was done already, as checkpoint ${done.id}.`);
  if (done.outcome !== "done")
    return browser.say(
      "Nothing was done: the files have changed since you were asked. Look again.",
      "yellow",
    );
  if (done.files.length + done.folders.length === 0)
    return browser.say(browser.shown(headlineOf(done)), "yellow");
  browser.say(`${did} ${numbers}, changing ${plural(done.files.length, "file")}.`);
}

export const undo = (browser: Browser, session: Summary): Promise<void> =>
  takeBack(browser, "Undo", session, (how) => workspaceOf(browser, session).undo(how));

export const redo = (browser: Browser, session: Summary): Promise<void> =>
  takeBack(browser, "Redo", session, (how) => workspaceOf(browser, session).redo(how));
