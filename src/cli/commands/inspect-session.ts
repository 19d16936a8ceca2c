import { boolean, LIMIT } from "../../model/options.js";
import { defineCommand, newestSession } from "../command.js";
import { printFiles } from "../print/net-changes.js";
import { renderRecord } from "../print/records.js";
import { printSummary } from "../print/sessions.js";

export const FOLLOW = boolean().flag("--follow", "show the last messages, then new ones as they come");

export const inspectSession = defineCommand({
  operand: "[S]",
  about: "show a session's summary, or follow it",
  flags: {
    follow: FOLLOW,
    last: LIMIT.about("how many earlier messages --follow starts with; 10 unless given"),
  },
  async run({ operand, flags, out, store: open }) {
    const store = await open();
    const session = await store.inspect(operand || (await newestSession(store)), {
      details: !flags.follow,
    });
    if (!flags.follow || !out.json) printSummary(out, session);
    if (!flags.follow) return printFiles(out, session);

    out.streaming = true;
    const records = store.follow(session.id, { last: flags.last });
    if (out.json) return (await import("../print/json-lines.js")).printJsonLines(out, records);
    out.line();
    for await (const record of records) {
      const text = renderRecord(out, record);
      if (text) out.line(text);
    }
  },
});
