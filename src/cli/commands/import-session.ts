import { constants } from "node:os";
import { plural } from "../../model/text.js";
import { IMPORT_OPTIONS } from "../../operations/import/import.js";
import { defineCommand } from "../command.js";
import { printFailures } from "../print/imports.js";
import { printSessions } from "../print/sessions.js";

const SESSIONS_SHOWN = 20;

export const importSession = defineCommand({
  operand: "PATH",
  about: "import a bundle, another agent's transcript, or a folder of them",
  options: IMPORT_OPTIONS,
  async run({ operand, options, out, store }) {
    const { dryRun } = options;
    // An import into a database removes its temporary store on exit, which dying of a signal would skip.
    if (!(await store()).isOnDisk)
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
        process.once(signal, () => process.exit(128 + constants.signals[signal]));
    const imported = await (await store()).import(operand, options);
    const { sessions, failed } = imported;
    if (out.json) out.value({ ...imported, dryRun });
    else if (sessions.length > 0) {
      const changed = sessions.filter(({ added }) => added > 0);
      const shown = (sessions.length > SESSIONS_SHOWN ? changed : sessions).slice(0, SESSIONS_SHOWN);
      if (shown.length > 0)
        await printSessions(out, shown, [
          { title: "NEW RECORDS", value: ({ added }) => String(added), right: true },
        ]);
      const same = sessions.length - changed.length;
      const blank = changed.filter(({ messages }) => messages === 0).length;
      const news = [
        changed.length === blank && blank > 0
          ? `No conversation ${dryRun ? "would be" : "was"} imported`
          : `${dryRun ? "Would import" : "Imported"} ${plural(changed.length - blank, "session")}`,
        blank > 0 && `${plural(blank, "file")} had no message`,
        same > 0 && `${same} had nothing new`,
      ];
      out.note(`${news.filter(Boolean).join("; ")}.`);
    } else if (failed.length === 0) out.note("There was no session to import.");
    printFailures(out, failed);
    return failed.length > 0 ? 1 : 0;
  },
});
