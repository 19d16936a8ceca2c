/** The browser's view of a session's checkpoints, newest first. */
import type { CheckpointInfo } from "../../files/describe.js";
import { localTime } from "../../model/figures.js";
import type { Summary } from "../../model/summary.js";
import { plural } from "../../model/text.js";
import { printPatch } from "../print/changes.js";
import type { Browser } from "./browser.js";
import { Pager } from "./pager.js";
import { ListSelection } from "./selection.js";
import { redo, takeBack, undo, workspaceOf } from "./undo.js";
import { BACK, cell, spread } from "./view.js";

const MAX_LISTED = 1000;

function rowOf(browser: Browser, checkpoint: CheckpointInfo, width: number): string {
  const { id, time, tool, files, folders, skipped, undone, unconfirmed } = checkpoint;
  const paths = [...files, ...folders, ...skipped].slice(0, 20).map(({ path }) => path);
  const count = (field: "added" | "removed") => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  const left = `${String(id).padStart(3)}  ${localTime(time)}  ${cell(browser.shown(tool), 10)}  ${browser.shown(paths.join(", "))}`;
  const right = [
    browser.paint("yellow", undone ? "undone" : unconfirmed ? "unconfirmed" : ""),
    browser.paint("green", `+${count("added")}`),
    browser.paint("red", `-${count("removed")}`),
  ];
  return spread(browser.paint(undone ? "dim" : undefined, left), right.join(" "), width);
}

export async function showCheckpoints(browser: Browser, session: Summary): Promise<void> {
  const workspace = workspaceOf(browser, session);
  const selection = new ListSelection<CheckpointInfo>();
  let total = 0;
  const load = async () => {
    const list = await workspace.checkpoints({ session: session.id, limit: MAX_LISTED });
    selection.replace(list.checkpoints);
    total = list.total;
  };
  const diff = async () => {
    const { id = 0, prompt, checkout } = selection.chosen ?? {};
    const page = browser.page();
    const patch = Buffer.from((await workspace.diff(id, { checkout })).patch).toString();
    printPatch(page, patch);
    await browser.show(
      new Pager(browser, `Checkpoint ${id}${prompt ? `: ${browser.shown(prompt)}` : ""}`, page),
    );
  };
  const revert = () => {
    const { id = 0, checkout } = selection.chosen ?? {};
    return takeBack(browser, "Revert", session, (how) => workspace.revert(id, { ...how, checkout }));
  };

  await load();
  if (total === 0) return browser.say("This session has no checkpoints.");
  await browser.show({
    heading: () => [
      `Checkpoints of ${browser.label(session)}`,
      total > MAX_LISTED ? `the newest ${MAX_LISTED} of ${total}` : plural(total, "checkpoint"),
    ],
    body: (size) =>
      selection.rows(size, browser.colour, (checkpoint, width) => rowOf(browser, checkpoint, width)),
    actions: [
      ...selection.actions,
      { keys: ["return", "right", "l"], about: "what it changed", hint: "diff", run: diff },
      { keys: ["r"], about: "take back this one alone", hint: "revert", run: () => revert().then(load) },
      {
        keys: ["u"],
        about: "undo the newest write",
        hint: "undo",
        run: () => undo(browser, session).then(load),
      },
      { keys: ["U"], about: "redo", hint: "redo", run: () => redo(browser, session).then(load) },
      BACK,
    ],
  });
}
