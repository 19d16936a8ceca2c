import { newestSession, type Run } from "../invocation.js";
import { printFiles } from "../show-net-changes.js";
import { renderRecord } from "../show-records.js";
import { printSummary } from "../show-sessions.js";

export const run: Run = async ({ operand, options, out, store: open }) => {
  const store = await open();
  const session = await store.inspect(operand || (await newestSession(store)), {
    details: !options.follow,
  });
  if (!options.follow || !out.json) printSummary(out, session);
  if (!options.follow) return printFiles(out, session);

  out.streaming = true;
  const records = store.follow(session.id, { last: options.limit });
  if (out.json) return (await import("../json-lines.js")).printJsonLines(out, records);
  out.line();
  for await (const record of records) {
    const text = renderRecord(out, record);
    if (text) out.line(text);
  }
};
