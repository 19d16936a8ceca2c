import { frame } from "../../operations/recall/frame.js";
import { RECALL_OPTIONS } from "../../operations/recall/recall.js";
import { defineCommand } from "../command.js";
import { readQuery } from "./search-sessions.js";

export const recall = defineCommand({
  operand: "TEXT",
  about: "show what an agent here would be told about an error or a task; - reads stdin",
  options: RECALL_OPTIONS,
  async run({ operand, options, out, stdin, store }) {
    const text = operand === "-" ? await readQuery(stdin()) : operand;
    const recalled = await (await store()).recall(text, options);
    if (out.json) return out.value(recalled);
    if (recalled.items.length > 0) out.line(frame(recalled.items));
    else
      out.note("Nothing in this repository is a sure match. --search-sessions shows the nearest sessions.");
  },
});
