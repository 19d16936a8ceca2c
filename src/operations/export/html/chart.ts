/** Draws tokens per request as stacked bars. Each bar is a link to its place in the conversation. */
import { totalTokens } from "../../../model/usage.js";
import type { UsageRow } from "../../../sessions/usage/tally.js";
import { formatCompact, formatInteger } from "../labels.js";
import type { Overview } from "../overview.js";
import { html, type Markup } from "./markup.js";

/** The parts of a bar, from the bottom up. */
const BUCKETS = [
  ["cacheRead", "Cache read"],
  ["cacheWrite", "Cache write"],
  ["input", "Input"],
  ["output", "Output"],
] as const;
/**
 * The chart is at least `least` bars wide. With more than `most` requests, each bar stands for several of
 * them, and shows the largest.
 */
const BARS = { least: 16, most: 400 };
const HEIGHT = 100;

function roundedUp(count: number): number {
  const step = 10 ** Math.floor(Math.log10(count)) / 5;
  return Math.ceil(count / step) * step;
}

function bar(request: UsageRow, x: number, top: number): Markup[] {
  let y = HEIGHT;
  return BUCKETS.filter(([bucket]) => request[bucket] > 0).map(([bucket]) => {
    const height = (HEIGHT * request[bucket]) / top;
    y -= height;
    return html`<rect class="${bucket}" x="${x}" width="1" y="${y.toFixed(2)}" height="${height.toFixed(2)}"/>`;
  });
}

export function chart(
  { requests, requestCount, prompts, usage }: Overview,
  addressOf: (seqs: { request: number; prompt?: number }) => string,
): Markup | false {
  if (requests.length === 0) return false;
  const share = Math.ceil(requests.length / BARS.most);
  const largest = (some: UsageRow[]) => some.reduce((a, b) => (totalTokens(b) > totalTokens(a) ? b : a));
  const top = roundedUp(totalTokens(largest(requests)));
  const bars: Markup[] = [];
  let turn = -1;
  for (let from = 0; from < requests.length; from += share) {
    const group = requests.slice(from, from + share);
    const request = largest(group);
    while ((prompts[turn + 1]?.seq ?? Number.POSITIVE_INFINITY) <= request.seq) turn++;
    const counts = BUCKETS.map(([bucket, label]) => `\n${label}: ${formatInteger(request[bucket])}`);
    const title = html`<title>Request ${from + group.indexOf(request) + 1}${counts}</title>`;
    const address = addressOf({ request: request.seq, prompt: prompts[turn]?.seq });
    const rects = bar(request, bars.length, top);
    bars.push(html`<a href="${address}" tabindex="-1">${title}${rects}</a>`);
  }
  const legend = BUCKETS.filter(([bucket]) => usage[bucket] > 0).map(
    ([bucket, label]) =>
      html`<span><i class="${bucket}"></i>${label} <b>${formatCompact(usage[bucket])}</b></span>`,
  );
  const empty = requestCount - requests.length;
  const count = [
    `${formatInteger(requestCount)} in all`,
    empty > 0 && `${formatInteger(empty)} used no tokens`,
    share > 1 && `a bar is the largest of ${share}`,
  ]
    .filter(Boolean)
    .join("; ");
  return html`<figure class="chart">
<figcaption><strong>Tokens per request</strong><span>${count}</span></figcaption>
<div class="axis"><span>${formatCompact(top)}</span><span>${formatCompact(top / 2)}</span><span>0</span></div>
<svg class="${bars.length <= 120 && "spaced"}" viewBox="0 0 ${Math.max(bars.length, BARS.least)} ${HEIGHT}" preserveAspectRatio="none" role="group" aria-label="Tokens per request">${bars}</svg>
<div class="legend">${legend}</div>
</figure>`;
}
