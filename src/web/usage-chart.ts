/**
 * The Spending page's chart: one stacked bar for each day, week or month. Each bar is a link with its figures
 * as text, so it works by keyboard, by touch and in a screen reader. A narrow window lays the bars out as rows.
 */
import { costOf } from "../model/figures.js";
import { type Period, totalTokens } from "../model/usage.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { formatCompact } from "../operations/export/labels.js";
import { periodOf, type UsageLine, type UsageTotals } from "../sessions/usage/report.js";
import { type DayRange, dayName, dayStart, daysAfter } from "./filters.js";
import { GREY_SERIES } from "./style.js";

/** What the bars' lengths stand for. */
export interface Measure {
  of(totals: UsageTotals): number;
  format(totals: UsageTotals): string;
  formatTick(amount: number): string;
}

export const DOLLARS: Measure = {
  of: ({ estimatedUsd }) => estimatedUsd ?? 0,
  format: (totals) => costOf(totals) ?? "no price",
  formatTick: (amount) =>
    `$${Number.isInteger(amount) || amount < 0.1 ? formatCompact(amount) : amount.toFixed(2)}`,
};

export const TOKENS: Measure = {
  of: totalTokens,
  format: (totals) => `${formatCompact(totalTokens(totals))} tokens`,
  formatTick: formatCompact,
};

/** More bars than this would be too thin, so a longer period is drawn by week or by month. */
const MAX_BARS = 62;
const DAY_MS = 86_400_000;
const TICKS = 4;
const LABELS = 8;

export function barPeriod({ from, to }: Required<DayRange>): Period {
  const days = (dayStart(to, 1).getTime() - dayStart(from).getTime()) / DAY_MS;
  return days <= MAX_BARS ? "day" : days <= 7 * (MAX_BARS - 1) ? "week" : "month";
}

/** Returns the days of the bar whose key, as in a usage report, is `key`. */
function daysOf(key: string, by: Period): Required<DayRange> {
  if (by !== "month") return { from: key, to: daysAfter(key, by === "week" ? 6 : 0) };
  const nextMonth = daysAfter(`${key}-01`, 31).slice(0, 7);
  return { from: `${key}-01`, to: daysAfter(`${nextMonth}-01`, -1) };
}

/** Returns the key of every bar in the range, empty ones too, or undefined if they would be too many. */
function keysIn({ from, to }: Required<DayRange>, by: Period): string[] | undefined {
  const keys: string[] = [];
  for (let day = from; keys.length <= MAX_BARS; ) {
    const key = periodOf(dayStart(day).getTime(), by);
    keys.push(key);
    if (daysOf(key, by).to >= to) return keys;
    day = daysAfter(daysOf(key, by).to, 1);
  }
  return undefined;
}

/** Returns the least round step for which `TICKS` steps reach `most`. */
function tickStep(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most / TICKS));
  return power * ([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].find((step) => step * power * TICKS >= most) ?? 10);
}

export interface ChartData {
  by: Period;
  range: Required<DayRange>;
  measure: Measure;
  /** The rows of a report by `by`. */
  bars: UsageLine[];
  /** The rows of a report by `by`, and then by series. */
  segments: UsageLine[];
  /** The series, largest first. `colour` is a class of the style sheet. */
  series: { key: string; name: string; colour: string }[];
  address(days: DayRange): string;
}

/** Renders the bar at `index` of `count`. `top` is the amount at the top of the scale. */
function bar(data: ChartData, key: string, top: number, index: number, count: number): Markup {
  const isLabelled = (count - 1 - index) % Math.ceil(count / LABELS) === 0;
  const { by, range, measure, series } = data;
  const { from, to } = daysOf(key, by);
  const [, day, month, year] = dayName(from).split(" ");
  const tick = html`<span class="tick${isLabelled && " labelled"}" aria-hidden="true">${by === "month" ? `${month} ${year}` : `${day} ${month}`}</span>`;
  const line = data.bars.find((each) => each.key === key);
  if (!line) return html`<li class="idle" aria-hidden="true">${tick}</li>`;

  const own = data.segments.filter((each) => each.key === key);
  let start = 0;
  const parts = series.flatMap(({ key: seriesKey, name, colour }) => {
    const segment = own.find(({ thenKey }) => thenKey === seriesKey);
    if (!segment) return [];
    const size = (100 * measure.of(segment)) / top;
    start += size;
    return { name, colour, segment, size, end: start };
  });
  const upright = parts.map(
    ({ colour, size, end }) =>
      html`<rect class="${colour}" width="1" y="${(100 - end).toFixed(2)}" height="${size.toFixed(2)}"/>`,
  );
  const sideways = parts.map(
    ({ colour, size, end }) =>
      html`<rect class="${colour}" height="1" x="${(end - size).toFixed(2)}" width="${size.toFixed(2)}"/>`,
  );
  const details = parts.map(
    ({ name, colour, segment }) =>
      html`<span><i class="${colour}"></i><span>${name}</span>${measure.format(segment)}</span>`,
  );
  const title = { day: dayName(from), week: `Week of ${day} ${month} ${year}`, month: `${month} ${year}` }[
    by
  ];
  // The first and last bars may cover only part of their week or month.
  const days = { from: [from, range.from].sort()[1], to: [to, range.to].sort()[0] };
  return html`<li class="${index < count / 2 ? "opens-right" : "opens-left"}"><a href="${data.address(days)}">${tick}<svg class="upright" viewBox="0 0 1 100" preserveAspectRatio="none" aria-hidden="true">${upright}</svg><svg class="sideways" viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">${sideways}</svg><span class="amount" aria-hidden="true">${measure.format(line)}</span><span class="unseen">${title}: ${measure.format(line)}</span><span class="tip"><b><span>${title}</span>${measure.format(line)}</b>${details}</span></a></li>`;
}

export function usageChart(data: ChartData): Markup {
  const { by, range, measure, bars, series } = data;
  const keys = keysIn(range, by) ?? bars.map(({ key }) => key).filter((key) => /^\d{4}-\d\d$/.test(key));
  const step = tickStep(Math.max(...bars.map(measure.of), 0) || TICKS);
  const ticks = Array.from({ length: TICKS + 1 }, (_, index) =>
    Number((step * (TICKS - index)).toPrecision(6)),
  );
  const coloured = series.filter(({ colour }) => colour !== GREY_SERIES);
  const grey = series.filter(({ colour }) => colour === GREY_SERIES);
  const legend = coloured
    .concat(grey.length > 1 ? { key: "", name: "Others", colour: GREY_SERIES } : grey)
    .map(({ name, colour }) => html`<span><i class="${colour}"></i>${name}</span>`);
  return html`<div class="spend-chart"><div class="scale" aria-hidden="true">${ticks.map((tick) => html`<span>${measure.formatTick(tick)}</span>`)}</div>
<ol class="bars" aria-label="Spending by ${by}">${keys.map((key, index) => bar(data, key, step * TICKS, index, keys.length))}</ol>
<div class="series">${legend}</div></div>`;
}
