import { isConversation } from "../../model/conversation.js";
import type { LogRecord } from "../../sessions/log.js";
import { type Run, sessionOperand } from "../invocation.js";
import type { Output } from "../output.js";
import { printPaged } from "../pager.js";
import type { Values } from "../parse.js";
import { printRecordsAsJson, renderRecord } from "../show-records.js";

/** The record that `--around` names is not folded, since a search may have found its text. */
async function* rendered(out: Output, records: AsyncIterable<LogRecord>, { full, around = 0 }: Values) {
  for await (const record of records) {
    const text = renderRecord(
      out,
      record,
      full || record.seq === around || record.amendedBy?.includes(around),
    );
    if (text) yield `${text}\n`;
  }
}

export const run: Run = async (invocation) => {
  const { options, out, env } = invocation;
  const store = await invocation.store();
  const session = await sessionOperand(invocation);
  const { prompts, around, limit } = options;
  const selection = { prompts, around, limit, tools: options["no-tools"] ? false : undefined };
  out.streaming = true;
  // Programs have always had the records as they were written, with every version of an amended message.
  if (out.json && Object.values(selection).every((value) => value === undefined))
    return printRecordsAsJson(out, "messages", store.events(session, { superseded: false }), isConversation);

  const records = store.log(session, selection);
  if (out.json) return printRecordsAsJson(out, "messages", records);
  await printPaged(out, options["no-pager"] ? { TURNLOG_PAGER: "" } : env, rendered(out, records, options));
};
