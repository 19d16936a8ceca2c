import { STYLE } from "../operations/export/html/style.js";

/** The HTML export's stylesheet, followed by the site's own rules. */
export const SITE_STYLE = `${STYLE}
html { scroll-padding-top: 64px; }
body { padding-top: 48px; }
body.plain { padding-left: 0; }
.plain main { max-width: 1040px; }
main { padding-bottom: 64px; }
nav { top: 48px; }
section { padding-top: 28px; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
.unseen, .skip:not(:focus) { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.skip { position: fixed; z-index: 3; top: 8px; left: 8px; padding: 4px 10px; background: var(--page); }

.bar { position: fixed; z-index: 2; inset: 0 0 auto; height: 48px; display: flex; align-items: center; gap: 20px; padding: 0 18px; background: var(--panel); border-bottom: 1px solid var(--line); font-size: 14px; white-space: nowrap; }
.bar div { display: flex; flex: 1; gap: 2px; }
.bar a[href] { padding: 4px 10px; border-radius: 6px; color: var(--quiet); text-decoration: none; }
.bar a[aria-current="page"], .bar a:hover { background: var(--line); color: var(--text); }

button, a.button[href], input, select { padding: 5px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--page); color: var(--text); font: inherit; font-size: 13px; line-height: 20px; text-decoration: none; }
button, .button { display: inline-block; cursor: pointer; white-space: nowrap; }
button:hover, a.button[href]:hover { background: var(--line); }
button.primary { border-color: var(--accent); background: var(--accent); color: var(--page); font-weight: 600; }
.actions { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; margin: 14px 0; }
.filters { padding-top: 24px; }
.filters [type="search"] { width: 100%; margin-bottom: 10px; padding: 10px 14px; font-size: 16px; }
.fields { display: flex; flex-wrap: wrap; align-items: end; gap: 8px; }
.fields label { display: grid; flex: 1 1 130px; color: var(--quiet); font-size: 12px; }
.fields label:first-child { flex-grow: 2; }
.fields :is(input, select) { width: 100%; min-width: 0; height: 32px; padding-inline: 8px; }
.note { color: var(--quiet); font-size: 13px; }
.empty { margin: 56px auto; max-width: 460px; color: var(--quiet); text-align: center; }
.empty h2 { color: var(--text); font-size: 18px; }

.is-live .apply { display: none; }
.switch { display: inline-flex; padding: 2px; border: 1px solid var(--line); border-radius: 8px; background: var(--panel); font-size: 12.5px; white-space: nowrap; }
.switch a[href] { padding: 2px 10px; border-radius: 6px; color: var(--quiet); text-decoration: none; }
.switch a:is(:hover, [aria-current="true"]) { color: var(--text); }
.switch a[aria-current="true"] { background: var(--page); box-shadow: 0 0 0 1px var(--line); font-weight: 600; }
.series-0 { color: light-dark(#4565dd, #7f9bff); }
.series-1 { color: light-dark(#e08a2e, #eaa553); }
.series-2 { color: light-dark(#1b9e85, #45c4a8); }
.series-3 { color: light-dark(#9a5bd0, #bd8ef0); }
.series-4 { color: light-dark(#d9537c, #ee7fa0); }
.series-5 { color: light-dark(#4fb3dc, #b8cc5c); }
.series-other { color: light-dark(#9aa1ad, #6f7785); }
i[class^="series-"] { display: inline-block; flex: none; width: 8px; height: 8px; margin-right: 6px; border-radius: 50%; background: currentColor; }

#digest { min-height: 118px; margin-top: 20px; }
#digest > a { display: block; padding: 46px 20px; border: 1px solid var(--line); border-radius: 12px; color: var(--quiet); text-align: center; text-decoration: none; }
#digest h2 { margin: 0; padding: 14px 20px 0; font-size: 15px; }
#digest .totals { padding-top: 8px; }
#digest .totals a[href] { color: inherit; text-decoration: underline 1px var(--line); text-underline-offset: 4px; }
.digest-group { margin: 0; padding: 10px 20px; border-top: 1px solid var(--line); }
.digest-group h3 { margin: 0; color: var(--quiet); font-size: 12px; font-weight: 600; }
.digest-group li { padding: 5px 0; }
.results-head { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 0 16px; margin: 16px 0 4px; }
.results-head p { margin: 8px 0; }
.day-heading { margin: 22px 0 6px; font-size: 14px; }
.results-head + .day-heading { margin-top: 4px; }
.more { text-align: center; }
#sync { display: flex; align-items: center; gap: 12px; margin-top: 28px; }
#sync button { color: var(--text); }

.sessions { margin: 0; padding: 0; list-style: none; }
.listed { display: grid; grid-template-columns: minmax(0, 1fr) auto auto; gap: 0 20px; padding: 9px 0; border-top: 1px solid var(--line); }
.listed > :is(.about, .snippet, .children) { grid-column: 1 / -1; }
.listed > .row-figures { grid-area: 1 / 2; }
.listed > time { grid-area: 1 / 3; }
.listed > time, .row time { color: var(--quiet); font-size: 12.5px; line-height: 24px; white-space: nowrap; font-variant-numeric: tabular-nums; }
.row { display: flex; align-items: baseline; gap: 10px; font-size: 14.5px; line-height: 24px; }
.row a[href] { overflow: hidden; color: inherit; text-decoration: none; text-overflow: ellipsis; white-space: nowrap; }
.row a:hover { color: var(--accent); }
.row time { margin-left: auto; }
.about { display: flex; gap: 0 14px; color: var(--quiet); font-size: 12.5px; line-height: 20px; white-space: nowrap; }
.about > span { overflow: hidden; text-overflow: ellipsis; }
.about .agent-mark { flex: none; }
.listed .branch { flex: 1 1 0; }
.about .branch { font: 11.5px/20px var(--mono); }
.branch:empty { display: none; }
.row-figures { display: grid; grid-template-columns: 110px 72px; gap: 10px; font-size: 12.5px; line-height: 24px; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.row-figures a { display: inline-block; text-decoration: none; }
.row-figures a:hover { text-decoration: underline; }
.running, .ending { flex: none; padding: 1px 8px; border-radius: 10px; background: color-mix(in srgb, currentColor 10%, transparent); font-size: 12px; font-weight: 600; line-height: 18px; letter-spacing: 0; vertical-align: middle; }
.running { color: var(--green); }
.ending { color: var(--amber); }
.ending-failed { color: var(--red); }
details.children { margin: 0; border: 0; }
.children summary { padding: 2px 4px; font-size: 12.5px; }
.children summary:hover { background: none; color: var(--text); }
.children .row { font-size: 13.5px; }
.children li.row { margin-left: 7px; padding: 2px 2px 2px 16px; border-left: 2px solid var(--line); }
a.snippet[href] { display: flex; gap: 10px; margin-top: 4px; padding: 4px 10px; border-radius: 6px; background: var(--panel); color: inherit; font-size: 13px; text-decoration: none; }
a.snippet:hover { background: var(--line); }
.snippet b { flex: 0 0 72px; color: var(--quiet); font-weight: 400; }
mark { border-radius: 3px; background: light-dark(#ffe79a, #6b5514); color: inherit; }

.figures-head { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 12px; padding: 14px 20px 0; }
.figures-head h2 { margin: 0 auto 0 0; font-size: 15px; }
.spend-chart { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 34px 10px; padding: 24px 20px 14px; border-top: 1px solid var(--line); color: var(--quiet); font-size: 12px; font-variant-numeric: tabular-nums; }
.spend-chart rect { fill: currentColor; }
.scale { display: flex; flex-direction: column; justify-content: space-between; margin: -6px 0; line-height: 12px; text-align: right; white-space: nowrap; }
.bars { display: flex; height: 221px; margin: 0; padding: 0; border-bottom: 1px solid var(--line); background: linear-gradient(var(--line) 1px, transparent 0) 0 0 / 100% 55px; list-style: none; }
.bars li { position: relative; flex: 1; min-width: 0; }
.bars a[href] { display: flex; justify-content: center; height: 100%; border-radius: 4px; color: inherit; text-decoration: none; }
.bars a:is(:hover, :focus) { background: color-mix(in srgb, var(--quiet) 14%, transparent); }
.bars .upright { width: 72%; max-width: 64px; height: 100%; }
.bars :is(.sideways, .amount, .tick, .tip) { display: none; }
.bars .tick.labelled { display: block; position: absolute; top: calc(100% + 5px); left: 50%; translate: -50%; white-space: nowrap; }
.bars a:hover .tip, .bars:not(:has(a:hover)) a:focus .tip { display: grid; }
.tip { position: absolute; z-index: 1; top: 0; gap: 2px; width: 270px; padding: 8px 12px; border: 1px solid var(--line); border-radius: 8px; background: var(--page); box-shadow: 0 4px 16px #0003; color: var(--text); white-space: nowrap; pointer-events: none; }
.opens-right .tip { left: calc(50% + min(50%, 36px) + 4px); }
.opens-left .tip { right: calc(50% + min(50%, 36px) + 4px); }
.tip > * { display: flex; align-items: center; }
.tip > * > span { flex: 1; margin-right: 12px; overflow: hidden; text-overflow: ellipsis; }
.series { grid-column: 1 / -1; display: flex; flex-wrap: wrap; gap: 2px 18px; }
.breakdowns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)); gap: 16px; margin-top: 16px; }
.ranking { padding: 14px 20px; border: 1px solid var(--line); border-radius: 12px; }
.ranking h2 { margin: 0 0 6px; font-size: 14px; }
.ranking details { margin: 4px 0 0; border: 0; border-radius: 0; }
.ranking summary { padding-left: 2px; }
.ranking summary:hover { background: none; color: var(--text); }
.share, a.share[href] { display: grid; grid-template-columns: minmax(0, 1fr) auto minmax(5em, auto); gap: 2px 12px; padding: 5px 0; color: inherit; font-size: 13px; text-decoration: none; font-variant-numeric: tabular-nums; outline-offset: -2px; }
.share span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
a.share:hover span { color: var(--accent); }
.share b { grid-column: 3; font-weight: 600; text-align: right; white-space: nowrap; }
.share small { color: var(--quiet); font-size: 12px; line-height: 21px; }
.share svg { grid-column: 1 / -1; width: 100%; height: 4px; border-radius: 4px; background: color-mix(in srgb, var(--line) 60%, transparent); color: light-dark(#8f9bb8, #66739a); }
.share rect { fill: currentColor; }
.limits > div { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)); gap: 8px 56px; }
.limit svg { height: 8px; color: var(--accent); }
.limit .nearly-used { color: var(--red); }
.limit .note { margin: 0 0 2px; font-size: 12px; }
.limit a.share[href] { padding: 2px 0; }
.limit a b { font-weight: 400; }

@media (max-width: 640px) {
  .fields label, .fields label:first-child { flex: 1 1 40%; }
  .filters .fields:has([name="period"] option:not([value="dates"]):checked) label:has([type="date"]) { display: none; }
  .listed { grid-template-columns: minmax(0, 1fr) auto; }
  .listed > .row { grid-column: 1 / -1; }
  .listed > .row a[href] { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; white-space: normal; }
  .listed > .row-figures { grid-area: 3 / 1; display: flex; }
  .row-figures span:empty { display: none; }
  .listed > time { grid-area: 3 / 2; }
  .digest-group .about { flex-wrap: wrap; }
  .digest-group, .ranking, .figures-head, .spend-chart, #results .totals, #digest h2 { padding-inline: 14px; }
  .figures-head :is(h2, .note) { width: 100%; }
  a.snippet[href] { display: block; }
  .snippet b { margin-right: 8px; }
  .spend-chart { display: flex; flex-direction: column-reverse; gap: 10px; padding-top: 12px; }
  .scale, .bars :is(.idle, .upright) { display: none; }
  .bars { display: block; height: auto; border: 0; background: none; }
  .bars a[href] { display: grid; grid-template-columns: 5.8em minmax(0, 1fr) 6.5em; align-items: center; min-height: 28px; }
  .bars a :is(.tick, .tick.labelled, .sideways, .amount) { display: block; position: static; translate: none; }
  .bars .sideways { width: 100%; height: 14px; }
  .bars .amount { color: var(--text); text-align: right; white-space: nowrap; }
  .bars li a .tip { position: static; grid-column: 1 / -1; width: auto; box-shadow: none; }
  .bars li a:is(:hover, :focus):not(:focus-visible) .tip.tip { display: none; }
}
@media (max-width: 900px) {
  .bar { gap: 6px; padding: 0 8px; }
  .bar b { display: none; }
  .bar a[href] { padding: 4px 7px; }
}
`;

/** The number of numbered `series-` classes above. */
const SERIES_COLOURS = 6;
const COLOURED_AGENTS = ["codex", "claude-code", "pi", "gemini", "opencode", "cursor"];
export const GREY_SERIES = "series-other";

/** Returns the class that colours a chart's series number `index`, from 0. */
export const seriesColour = (index: number): string =>
  index >= 0 && index < SERIES_COLOURS ? `series-${index}` : GREY_SERIES;

/** Returns the class that colours an agent, which is the same on every page. */
export const agentColour = (source: string): string => seriesColour(COLOURED_AGENTS.indexOf(source));
