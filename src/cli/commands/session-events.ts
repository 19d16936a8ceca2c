import { localTime } from "../figures.js";
import { type Run, sessionOperand } from "../invocation.js";
import { printRecordsAsJson, recordGist } from "../show-records.js";
import { printTable } from "../table.js";

type Row = { seq: number; time: string; type: string; gist: string };

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const range = { afterSeq: options["after-seq"], limit: options.limit };
  const records = (await store()).events(await sessionOperand(invocation), range);
  out.streaming = true;
  if (out.json) return printRecordsAsJson(out, "events", records);

  const rows: Row[] = [];
  for await (const record of records)
    rows.push({ seq: record.seq, time: record.time, type: record.type, gist: recordGist(record) });
  await printTable<Row>(
    out,
    [
      { title: "SEQ", value: ({ seq }) => String(seq), right: true },
      { title: "TIME", value: ({ time }) => localTime(time), style: () => "dim" },
      { title: "TYPE", value: ({ type }) => type, max: 24 },
      { title: "WHAT", value: ({ gist }) => gist },
    ],
    rows,
  );
};
