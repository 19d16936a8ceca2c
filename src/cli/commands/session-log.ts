import { type Run, sessionOperand } from "../invocation.js";
import { isConversation, printRecordsAsJson, renderRecord } from "../show-records.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const records = (await store()).events(await sessionOperand(invocation), {
    mask: !options.raw,
    superseded: false,
  });
  out.streaming = true;
  if (out.json) return printRecordsAsJson(out, "messages", records, isConversation);
  for await (const record of records) {
    const text = renderRecord(out, record);
    if (text) out.line(text);
  }
};
