import { writeFileSync } from "node:fs";
import { toCsv } from "../../exporters/csv.js";
import { plural } from "../../model/text.js";
import { totalTokens } from "../../model/usage.js";
import { FILE_MODE } from "../../storage/files.js";
import type { UsageLine } from "../../usage/report.js";
import { dollars, grouped, usageLine } from "../figures.js";
import { type Run, sessionOperand } from "../invocation.js";
import { type Column, printTable, TITLE_WIDTH } from "../table.js";
import { parseWhen } from "../when.js";

const FIELDS = [
  "key",
  "label",
  "requests",
  "input",
  "output",
  "cacheRead",
  "cacheWrite",
  "cacheHitRate",
  "costUsd",
] as const;
const BAR_WIDTH = 20;

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const since = options.since === undefined ? undefined : parseWhen("--since", options.since);
  const report = await (await store()).usage({
    session: (await sessionOperand(invocation)) || undefined,
    by: options.by,
    since,
  });
  const { rows, total, by } = report;
  if (options.out !== undefined) {
    if (/\.csv$/i.test(options.out)) writeFileSync(options.out, toCsv(FIELDS, rows), { mode: FILE_MODE });
    else await (await import("../json-lines.js")).saveJsonLines(options.out, rows);
    return out.result(report, `Wrote ${plural(rows.length, "row")} to ${options.out}.`);
  }
  if (out.json) return out.value(report);

  const sum: UsageLine = { key: "total", ...total };
  const style = (row: UsageLine) => (row === sum ? "bold" : undefined);
  const figure = (title: string, value: (row: UsageLine) => string): Column<UsageLine> => ({
    title,
    value,
    right: true,
    style,
  });
  const most = rows.reduce((largest, row) => Math.max(largest, totalTokens(row)), 1);
  const bar = (row: UsageLine) =>
    row === sum ? "" : "█".repeat(Math.ceil((BAR_WIDTH * totalTokens(row)) / most));
  const columns: (Column<UsageLine> | false)[] = [
    { title: by.toUpperCase(), value: ({ key }) => key, style },
    by === "session" && { title: "NAME", value: ({ label }) => label ?? "", max: TITLE_WIDTH },
    figure("REQUESTS", (row) => grouped(row.requests)),
    figure("INPUT", (row) => grouped(row.input)),
    figure("OUTPUT", (row) => grouped(row.output)),
    figure("CACHE READ", (row) => grouped(row.cacheRead)),
    figure("CACHE WRITE", (row) => grouped(row.cacheWrite)),
    figure("HIT RATE", ({ cacheHitRate }) =>
      cacheHitRate === null ? "-" : `${Math.round(cacheHitRate * 100)}%`,
    ),
    figure("COST", (row) => dollars(row.costUsd)),
    out.colour && { title: "", value: bar, style: () => "cyan" },
  ];
  await printTable(
    out,
    columns.filter((column) => column !== false),
    [...rows, sum],
  );
  if (report.withChildren) out.line(`With its children: ${usageLine(report.withChildren)}`);
  if (report.inherited) out.line(`Inherited as a fork, and not counted: ${usageLine(report.inherited)}`);
};
