import { DRY_RUN_ONLY } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { defineCommand, reportChange } from "../command.js";

export const relink = defineCommand({
  operand: "OLD NEW",
  about: "give a project that moved its sessions and checkpoints",
  options: DRY_RUN_ONLY,
  async run(invocation) {
    const [oldPath = "", newPath = ""] = invocation.words;
    const moved = await (await invocation.store()).relink(oldPath, newPath, invocation.options);
    const what = plural(moved.sessions, "session") + (moved.checkpoints ? " and the checkpoints" : "");
    const where = `of ${moved.from} to ${moved.to}`;
    reportChange(invocation, moved, `Moved ${what} ${where}.`, `Would move ${what} ${where}.`);
  },
});
