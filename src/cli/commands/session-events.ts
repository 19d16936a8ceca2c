import { localTime } from "../../model/figures.js";
import { EVENT_OPTIONS } from "../../operations/events.js";
import { defineCommand } from "../command.js";
import { printRecordsAsJson, recordGist } from "../print/records.js";
import { printTable } from "../print/table.js";

type Row = { seq: number; time: string; type: string; gist: string };

export const sessionEvents = defineCommand({
  operand: "S",
  about: "show the records as they were written",
  options: EVENT_OPTIONS,
  async run(invocation) {
    const { options, out, store } = invocation;
    const records = (await store()).events(invocation.operand, options);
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
  },
});
