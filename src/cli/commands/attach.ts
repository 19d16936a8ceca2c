import { ATTACH_OPTIONS, attachSession } from "../../integrations/recorder/attach.js";
import { isOutput } from "../../integrations/recorder/recording.js";
import { textOf } from "../../model/message.js";
import { defineCommand } from "../command.js";
import { printJsonLines } from "../print/json-lines.js";
import { renderRecord } from "../print/records.js";
import { safe } from "../safe-text.js";

export const attach = defineCommand({
  operand: "S",
  about: "replay a session and follow it to its end, sending input to its program",
  options: ATTACH_OPTIONS,
  async run(invocation) {
    const { options, out } = invocation;
    const store = await invocation.store();
    const { id, name, status } = await store.inspect(invocation.operand);
    const input = status === "running" ? invocation.stdin() : undefined;
    if (input?.isTTY) out.note(`Attached to ${name ?? id}. Enter sends a line; Ctrl-C leaves it running.`);

    out.streaming = true;
    let midLine = false;
    let exitCode: number | undefined;
    try {
      const records = attachSession(store, id, { ...options, input });
      if (out.json) return await printJsonLines(out, records);
      for await (const record of records) {
        if (record.type === "status" || record.type === "message")
          exitCode = record.type === "status" ? record.exitCode : undefined;
        const text = isOutput(record)
          ? safe(textOf(record.content))
          : renderRecord(out, record)?.concat("\n");
        if (!text) continue;
        out.write(midLine && !isOutput(record) ? `\n${text}` : text);
        midLine = !text.endsWith("\n");
      }
    } finally {
      input?.destroy();
    }
    if (midLine) out.line();
    const exit = exitCode === undefined ? "" : `, with exit status ${exitCode}`;
    out.note(`Session ${name ?? id} is not running: ${(await store.inspect(id)).status}${exit}.`);
  },
});
