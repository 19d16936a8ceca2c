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
.fields label:first-child { flex-grow: 3; }
.fields :is(input, select) { width: 100%; min-width: 0; height: 32px; padding-inline: 8px; }
.note { color: var(--quiet); font-size: 13px; }
.empty { margin: 56px auto; max-width: 460px; color: var(--quiet); text-align: center; }
.empty h2 { color: var(--text); font-size: 18px; }

.sessions { margin: 0; padding: 0; list-style: none; }
.sessions li { padding: 10px 0; border-top: 1px solid var(--line); }
.sessions small, .row time { color: var(--quiet); font-size: 12.5px; }
.row { display: flex; align-items: baseline; gap: 10px; }
.row a[href] { overflow: hidden; color: inherit; font-weight: 550; text-decoration: none; text-overflow: ellipsis; white-space: nowrap; }
.row a:hover { color: var(--accent); }
.row time { margin-left: auto; white-space: nowrap; font-variant-numeric: tabular-nums; }
.running { flex: none; padding: 1px 8px; border-radius: 10px; background: color-mix(in srgb, var(--green) 15%, transparent); color: var(--green); font-size: 12px; font-weight: 600; letter-spacing: 0; vertical-align: middle; }
details.children { margin: 4px 0 0; border: 0; }
.children summary { padding-left: 4px; }
.children .sessions { margin-left: 7px; padding-left: 16px; border-left: 2px solid var(--line); font-size: 14px; }
.children li { padding: 4px 2px; border: 0; }
a.snippet[href] { display: flex; gap: 10px; margin-top: 4px; padding: 4px 10px; border-radius: 6px; background: var(--panel); color: inherit; font-size: 13px; text-decoration: none; }
a.snippet:hover { background: var(--line); }
.snippet b { flex: 0 0 72px; color: var(--quiet); font-weight: 400; }
mark { border-radius: 3px; background: light-dark(#ffe79a, #6b5514); color: inherit; }

.file summary b { max-width: 75%; font-family: var(--mono); font-size: 12.5px; }
.file-actions { display: flex; gap: 16px; margin: 0; padding: 4px 14px; border-top: 1px solid var(--line); font-size: 12.5px; }
.conflict { margin: 14px 0; padding: 2px 16px 10px; border-left: 3px solid var(--red); }
.turn { display: grid; grid-template-columns: 260px minmax(0, 1fr); gap: 20px; margin: 20px 0; align-items: start; }
.turn .prompt { position: sticky; top: 64px; margin: 8px 0 0; font-size: 14px; }
.tabs a[aria-current="page"] { background: var(--line); font-weight: 600; }
.blame { width: 100%; border-collapse: collapse; font-size: 12.5px; table-layout: fixed; }
.blame tr { border-top: 1px solid var(--line); vertical-align: top; }
.blame th { width: 30%; padding: 8px 12px 8px 0; color: var(--quiet); font-weight: 400; text-align: left; }
.blame th a { display: block; }
.blame td { padding: 6px 0; }
.blame pre { padding: 0; white-space: pre-wrap; }
.blame code span { display: block; padding-left: 6ch; text-indent: -6ch; }
.blame i { display: inline-block; width: 6ch; padding-right: 2ch; color: var(--quiet); font-style: normal; text-align: right; text-indent: 0; user-select: none; }
.blame .agent td { background: var(--tint); }

.figures + .figures, .breakdowns { margin-top: 20px; }
.days rect.amount { fill: var(--accent); }
.days rect.slot { fill: transparent; }
.days a:is(:hover, :focus) rect.slot { fill: var(--line); }
.days .legend { justify-content: space-between; grid-column: 2; }
.breakdowns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 8px 40px; }
.breakdowns h2 { margin: 14px 0 6px; font-size: 14px; }
a.share[href] { display: grid; grid-template-columns: minmax(0, 1fr) auto 5.5em; gap: 1px 14px; padding: 5px 0; color: inherit; font-size: 13px; text-decoration: none; font-variant-numeric: tabular-nums; }
.share span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.share:hover span { color: var(--accent); }
.share :is(small, b) { text-align: right; }
.share small { color: var(--quiet); }
.share svg { grid-column: 1 / -1; width: 100%; height: 5px; border-radius: 3px; background: var(--line); fill: var(--accent); }

@media (max-width: 900px) {
  .turn { display: block; }
  .turn .prompt { position: static; }
  .bar { gap: 6px; padding: 0 8px; }
  .bar b { display: none; }
  .bar a[href] { padding: 4px 7px; }
}
`;
