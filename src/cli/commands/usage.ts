import { writeFileSync } from "node:fs";
import type { UsageResult } from "../../catalog/usage.js";
import { toCsv } from "../../exporters/csv.js";
import { TurnlogError } from "../../model/errors.js";
import { plural } from "../../model/text.js";
import { GROUPINGS, type Grouping, totalTokens } from "../../model/usage.js";
import { FILE_MODE } from "../../storage/files.js";
import type { UsageLine } from "../../usage/report.js";
import { compact, costOf, dollars, grouped, localTime, usageLine } from "../figures.js";
import { type Run, sessionFilter, sessionOperand } from "../invocation.js";
import type { Output } from "../output.js";
import { safeLine } from "../safe-text.js";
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
  "estimatedUsd",
  "unpricedRequests",
] as const;
const BAR_WIDTH = 20;
const MODELS_NAMED = 5;

function parseGroupings(text: string): Grouping[] {
  return text.split(",").map((word) => {
    const name = word.trim() === "agent" ? "source" : word.trim();
    const grouping = GROUPINGS.find((each) => each === name);
    if (grouping) return grouping;
    throw new TurnlogError("bad_usage", `--by takes one or two of ${GROUPINGS.join(", ")}, not "${word}".`);
  });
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

function pause(seconds: number): string {
  const [size, unit] = seconds >= 7200 ? [3600, "hour"] : seconds >= 120 ? [60, "minute"] : [1, "second"];
  return plural(Math.round(seconds / size), unit);
}

function printNotes(out: Output, report: UsageResult): void {
  const { total, withChildren, inherited, cacheMisses = [], unpricedModels, ownPricedModels } = report;
  if (withChildren) out.line(`With its children: ${usageLine(withChildren)}`);
  if (inherited) out.line(`Inherited as a fork, and not counted: ${usageLine(inherited)}`);
  if (cacheMisses.length > 0) out.line("\nThe cache misses that cost the most:");
  for (const { extraUsd, tokens, idleSeconds, seq, time } of cacheMisses) {
    const what = `${compact(tokens)} tokens paid for again, ${pause(idleSeconds)} after the last request`;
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

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const report = await (await store()).usage({
    ...sessionFilter(options),
    session: (await sessionOperand(invocation)) || undefined,
    by: options.by === undefined ? undefined : parseGroupings(options.by),
  });
  const { thenBy } = report;
  if (options.out !== undefined) {
    const rows = out.masked(report.rows);
    const fields = thenBy ? ([...FIELDS, "thenKey", "thenLabel"] as const) : FIELDS;
    if (/\.csv$/i.test(options.out)) writeFileSync(options.out, toCsv(fields, rows), { mode: FILE_MODE });
    else await (await import("../json-lines.js")).saveJsonLines(options.out, rows);
    return out.result(report, `Wrote ${plural(rows.length, "row")} to ${options.out}.`);
  }
  if (out.json) return out.value(report);
  await printRows(out, report);
  printNotes(out, report);
};
