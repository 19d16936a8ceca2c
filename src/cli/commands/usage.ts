import { writeFileSync } from "node:fs";
import { toCsv } from "../../exporters/csv.js";
import { TurnlogError } from "../../model/errors.js";
import { plural } from "../../model/text.js";
import { totalTokens } from "../../model/usage.js";
import { FILE_MODE } from "../../storage/files.js";
import type { UsageLine } from "../../usage/report.js";
import { dollars, grouped, usageLine } from "../figures.js";
import { type Run, sessionOperand } from "../invocation.js";
import { type Column, printTable, TITLE_WIDTH } from "../table.js";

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
const HOURS: Record<string, number> = { h: 1, d: 24, w: 168 };
const BAR_WIDTH = 20;

/** A date alone means its start in local time, as the report's days do. */
function parseSince(text: string): Date {
  const [, count, unit = ""] = /^(\d{1,4})([hdw])$/.exec(text) ?? [];
  if (count) return new Date(Date.now() - Number(count) * (HOURS[unit] ?? 0) * 3_600_000);
  const [, day, time] = /^(\d{4}-\d\d-\d\d)(T.+)?$/.exec(text) ?? [];
  const date = new Date(`${day}${time ?? "T00:00"}`);
  // Date takes 30 February for a day in March.
  if (day && !Number.isNaN(date.getTime()) && new Date(day).toISOString().startsWith(day)) return date;
  throw new TurnlogError(
    "bad_usage",
    `--since takes a date such as 2026-12-01, or a time back such as 7d, not "${text}".`,
  );
}

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const since = options.since === undefined ? undefined : parseSince(options.since);
  const report = await (await store()).usage({
    session: (await sessionOperand(invocation)) || undefined,
    by: options.by,
    since,
  });
  const { rows, total, by } = report;
  if (options.out !== undefined) {
    const lines = () => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
    writeFileSync(options.out, /\.csv$/i.test(options.out) ? toCsv(FIELDS, rows) : lines(), {
      mode: FILE_MODE,
    });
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
