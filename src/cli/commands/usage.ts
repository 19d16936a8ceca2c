import { writeFileSync } from "node:fs";
import { compact, costOf, dollars, grouped, localTime, usageLine } from "../../model/figures.js";
import { text } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { totalTokens } from "../../model/usage.js";
import { USAGE_OPTIONS, type UsageResult } from "../../operations/usage.js";
import type { UsageLine } from "../../sessions/usage/report.js";
import { FILE_MODE } from "../../storage/files.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { type Column, printTable, TITLE_WIDTH } from "../print/table.js";
import { safeLine } from "../safe-text.js";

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
  "estimatedUsd",
  "unpricedRequests",
] as const;
const BAR_WIDTH = 20;
const MODELS_NAMED = 5;

type Cell = string | number | null | undefined;

/** Formats a CSV cell. Text that starts like a formula gets an apostrophe, or a spreadsheet would run it. */
function cell(value: Cell): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function toCsv<Field extends string>(fields: readonly Field[], rows: { [field in Field]?: Cell }[]): string {
  return [fields, ...rows.map((row) => fields.map((field) => row[field]))]
    .map((cells) => `${cells.map(cell).join(",")}\n`)
    .join("");
}

function printRows(out: Output, { rows, total, by, thenBy }: UsageResult): Promise<void> {
  const sum: UsageLine = { key: "total", ...total };
  const style = (row: UsageLine) => (row === sum ? "bold" : undefined);
  const figure = (title: string, value: (row: UsageLine) => string): Column<UsageLine> => ({
    title,
    value,
    right: true,
    style,
  });
  const size = total.estimatedUsd ? (row: UsageLine) => row.estimatedUsd ?? 0 : totalTokens;
  const most = rows.reduce((largest, row) => Math.max(largest, size(row)), Number.MIN_VALUE);
  const bar = (row: UsageLine) => (row === sum ? "" : "█".repeat(Math.ceil(BAR_WIDTH * (size(row) / most))));
  const columns: (Column<UsageLine> | false | undefined)[] = [
    { title: by.toUpperCase(), value: ({ key }) => key, style },
    thenBy && { title: thenBy.toUpperCase(), value: ({ thenKey }) => thenKey ?? "" },
    [by, thenBy].includes("session") && {
      title: "NAME",
      value: ({ label, thenLabel }) => label ?? thenLabel ?? "",
      max: TITLE_WIDTH,
    },
    figure("REQUESTS", (row) => grouped(row.requests)),
    figure("INPUT", (row) => grouped(row.input)),
    figure("OUTPUT", (row) => grouped(row.output)),
    figure("CACHE READ", (row) => grouped(row.cacheRead)),
    figure("CACHE WRITE", (row) => grouped(row.cacheWrite)),
    figure("HIT RATE", ({ cacheHitRate }) =>
      cacheHitRate === null ? "-" : `${Math.round(cacheHitRate * 100)}%`,
    ),
    figure("COST", (row) => costOf(row) ?? "unknown"),
    out.colour && { title: "", value: bar, style: () => "cyan" },
  ];
  return printTable(
    out,
    columns.filter((column) => typeof column === "object"),
    [...rows, sum],
  );
}

function named(models: string[]): string {
  const more = models.length > MODELS_NAMED ? ` and ${models.length - MODELS_NAMED} more` : "";
  return safeLine(models.slice(0, MODELS_NAMED).join(", ")) + more;
}

function duration(seconds: number): string {
  const [size, unit] = seconds >= 7200 ? [3600, "hour"] : seconds >= 120 ? [60, "minute"] : [1, "second"];
  return plural(Math.round(seconds / size), unit);
}

function printNotes(out: Output, report: UsageResult): void {
  const { total, withChildren, inherited, cacheMisses = [], unpricedModels, ownPricedModels } = report;
  if (withChildren) out.line(`With its children: ${usageLine(withChildren)}`);
  if (inherited) out.line(`Inherited as a fork, and not counted: ${usageLine(inherited)}`);
  if (cacheMisses.length > 0) out.line("\nThe cache misses that cost the most:");
  for (const { extraUsd, tokens, idleSeconds, seq, time } of cacheMisses) {
    const what = `${compact(tokens)} tokens paid for again, ${duration(idleSeconds)} after the last request`;
    out.line(`  ~${dollars(extraUsd)}  ${localTime(time)}  record ${seq}: ${what}`);
  }
  const own = ownPricedModels.length > 0 ? `, and at your own for ${named(ownPricedModels)}` : "";
  const notes = [
    (cacheMisses.length > 0 ||
      [total, withChildren].some((each) => each?.estimatedUsd && each.costUsd === null)) &&
      `~ is an estimate, at the list prices of ${report.pricesAsOf}${own}. A subscription is billed differently.`,
    total.unpricedRequests > 0 &&
      `The cost of ${grouped(total.unpricedRequests)} of the requests is unknown, and left out. Add to the "prices" setting: ${named(unpricedModels)}`,
  ].filter((note) => note !== false);
  if (notes.length > 0) out.line(`\n${out.paint("dim", notes.join("\n"))}`);
}

export const usage = defineCommand({
  operand: "[S]",
  about: "show tokens and cost, reported or estimated, of one session or of all",
  options: USAGE_OPTIONS,
  flags: { out: text().flag("--out PATH", "write the rows to a file: CSV for a .csv path, else JSON lines") },
  async run({ operand, options, flags, out, store }) {
    const report = await (await store()).usage({ ...options, session: operand || undefined });
    const { thenBy } = report;
    if (flags.out !== undefined) {
      const rows = out.masked(report.rows);
      const fields = thenBy ? ([...FIELDS, "thenKey", "thenLabel"] as const) : FIELDS;
      if (/\.csv$/i.test(flags.out)) writeFileSync(flags.out, toCsv(fields, rows), { mode: FILE_MODE });
      else await (await import("../print/json-lines.js")).saveJsonLines(flags.out, rows);
      return out.result(report, `Wrote ${plural(rows.length, "row")} to ${flags.out}.`);
    }
    if (out.json) return out.value(report);
    await printRows(out, report);
    printNotes(out, report);
  },
});
