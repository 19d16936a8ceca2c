/** The page's one style sheet. Each colour is given for light and for dark. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#ffffff, #14161a);
  --panel: light-dark(#f7f7f8, #1b1e24);
  --line: light-dark(#e3e4e8, #2d313a);
  --text: light-dark(#1d2026, #dfe2e8);
  --quiet: light-dark(#646b78, #969eac);
  --accent: light-dark(#3758d4, #8fa8ff);
  --tint: light-dark(#f0f3ff, #1d2439);
  --green: light-dark(#16753a, #74d394);
  --red: light-dark(#c22b35, #ff8d8d);
  --amber: light-dark(#9a5800, #f0b866);
  --purple: light-dark(#8a3fc0, #d0a2f7);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
:root:has(#light:checked) { color-scheme: light; }
:root:has(#dark:checked) { color-scheme: dark; }
* { box-sizing: border-box; }
body {
  margin: 0; padding-left: 300px; background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 15px/1.6 Inter, system-ui, -apple-system, "Segoe UI", sans-serif;
}
main { max-width: 900px; margin: 0 auto; padding: 0 36px; }
a[href] { color: var(--accent); }
img { display: block; max-width: 100%; max-height: 520px; margin: 10px 0; border: 1px solid var(--line); border-radius: 8px; }
code { font: 0.86em/1.55 var(--mono); }
pre { margin: 0; padding: 10px 14px; overflow: auto; font-size: 14.5px; line-height: 1.35; tab-size: 4; }
footer { margin-top: 56px; padding: 20px 0 48px; border-top: 1px solid var(--line); color: var(--quiet); font-size: 13px; }

nav {
  position: fixed; inset: 0 auto 0 0; width: 300px; display: flex; flex-direction: column;
  background: var(--panel); border-right: 1px solid var(--line); font-size: 13px; line-height: 1.4;
}
nav .top { display: flex; justify-content: space-between; align-items: center; padding: 14px 18px; border-bottom: 1px solid var(--line); }
nav a[href] { color: inherit; text-decoration: none; }
nav .top a { font-weight: 600; }
nav label { position: relative; padding: 4px 8px; border-radius: 6px; color: var(--quiet); font-size: 12px; cursor: pointer; }
nav label:has(:checked) { background: var(--line); color: var(--text); }
nav label:has(:focus-visible) { outline: 2px solid var(--accent); }
nav input { position: absolute; opacity: 0; pointer-events: none; }
nav .lists { overflow-y: auto; padding: 0 8px 24px; }
nav h2, .kicker { margin: 18px 10px 6px; color: var(--quiet); font-size: 11px; font-weight: 600; letter-spacing: 0.06em; text-transform: uppercase; }
nav ol { margin: 0; padding: 0; list-style: none; counter-reset: entry; }
nav li a { display: flex; gap: 10px; padding: 6px 10px; border-radius: 6px; counter-increment: entry; }
nav li a::before { content: counter(entry); flex: none; min-width: 2ch; color: var(--quiet); text-align: right; font-variant-numeric: tabular-nums; }
nav li a:hover { background: var(--line); }
nav li span { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
nav .abandoned span { text-decoration: line-through; }

section { padding-top: 44px; }
section + section { margin-top: 64px; border-top: 3px double var(--line); }
section > header { margin-bottom: 32px; }
section > header h1 { margin: 0 0 12px; font-size: 25px; line-height: 1.28; letter-spacing: -0.015em; }
.kicker { margin: 0 0 6px; color: var(--accent); }
dl, dd { margin: 0; }
dt { color: var(--quiet); }
.facts { display: flex; flex-wrap: wrap; gap: 2px 20px; font-size: 13px; }
.facts div { display: flex; gap: 6px; }
.facts dt { flex: none; }
.masked { margin: 16px 0 0; padding: 8px 14px; border-radius: 8px; font-size: 13px; color: var(--amber); background: color-mix(in srgb, var(--amber) 11%, transparent); }
.figures { margin-top: 20px; border: 1px solid var(--line); border-radius: 12px; }
.totals { display: flex; flex-wrap: wrap; gap: 8px 24px; padding: 14px 20px; }
.totals div { flex: 1 0 auto; }
.totals dt { font-size: 12px; }
.totals dd { font-size: 21px; font-weight: 600; line-height: 1.3; }

.chart { display: grid; grid-template-columns: auto 1fr; gap: 12px 10px; margin: 0; padding: 14px 20px; border-top: 1px solid var(--line); color: var(--quiet); font-size: 12px; }
.chart figcaption, .legend { grid-column: 1 / -1; display: flex; flex-wrap: wrap; gap: 2px 18px; }
.chart figcaption { justify-content: space-between; }
.chart strong, .legend b { color: var(--text); font-weight: 600; }
.axis { display: flex; flex-direction: column; justify-content: space-between; margin: -5px 0; line-height: 10px; text-align: right; white-space: nowrap; }
.chart svg { width: 100%; height: 140px; border-bottom: 1px solid var(--line); background: linear-gradient(var(--line) 1px, transparent 0) 0 0 / 100% 70px; shape-rendering: crispEdges; }
.chart rect { fill: currentColor; }
.spaced rect { width: 0.8px; }
.chart a:hover rect { filter: brightness(0.8); }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 2px; background: currentColor; }
.cacheRead { color: light-dark(#b9c7f5, #3b4c85); }
.cacheWrite { color: light-dark(#eda73f, #e0a04a); }
.input { color: light-dark(#4565dd, #8fa8ff); }
.output:is(rect, i) { color: light-dark(#1ca36b, #4fcf97); }

.prompt { margin: 36px 0 18px; padding: 12px 18px 14px; border-radius: 12px; background: var(--tint); scroll-margin-top: 20px; }
.prompt:target { box-shadow: 0 0 0 2px var(--accent); }
.prompt header { display: flex; justify-content: space-between; margin-bottom: 4px; color: var(--accent); font-size: 12px; }
.prompt header a { color: var(--quiet); text-decoration: none; }
.prompt .prose { max-height: 640px; overflow-y: auto; }
.reply { margin: 14px 0; }
main .abandoned { padding-left: 12px; border-left: 2px dashed var(--line); color: var(--quiet); }
main .abandoned .prompt { background: var(--panel); }
.break { display: flex; align-items: center; gap: 14px; margin: 28px 0 8px; color: var(--amber); font-size: 13px; }
.break::before, .break::after { content: ""; flex: 1; border-top: 1px dashed; opacity: 0.5; }
.attachment { margin: 8px 14px; color: var(--quiet); font-size: 13px; }

.prose :is(p, ul, ol, pre, table, blockquote) { margin: 10px 0; }
.prose :is(h1, h2, h3, h4, h5, h6) { margin: 20px 0 8px; font-size: 1em; line-height: 1.35; }
.prose :is(h1, h2) { font-size: 1.15em; }
.prose.prose > :first-child { margin-top: 0; }
.prose.prose > :last-child { margin-bottom: 0; }
.prose :is(ul, ol) { padding-left: 26px; }
.prose li > :is(ul, ol) { margin: 2px 0; }
.prose :not(pre) > code { padding: 1px 5px; border-radius: 5px; background: color-mix(in srgb, var(--quiet) 14%, transparent); }
.prose pre { border: 1px solid var(--line); border-radius: 8px; background: var(--panel); }
.prose blockquote { padding-left: 14px; border-left: 3px solid var(--line); color: var(--quiet); }
.prose hr { margin: 18px 0; border: 0; border-top: 1px solid var(--line); }
.prose a:not([href]) { text-decoration: underline dotted var(--quiet); }
.prose table { display: block; overflow-x: auto; border-collapse: collapse; font-size: 14px; overflow-wrap: normal; }
.prose :is(th, td) { padding: 5px 12px; border: 1px solid var(--line); }
.prose th { background: var(--panel); }
.left { text-align: left; } .center { text-align: center; } .right { text-align: right; }

details { margin: 3px 0; border: 1px solid transparent; border-radius: 8px; overflow: hidden; }
details[open] { margin: 8px 0; border-color: var(--line); }
summary { display: flex; align-items: baseline; gap: 10px; padding: 4px 12px; color: var(--quiet); font-size: 13px; white-space: nowrap; cursor: pointer; outline-offset: -2px; }
summary::-webkit-details-marker { display: none; }
summary::before { content: ""; flex: none; align-self: center; width: 6px; height: 6px; border: solid; border-width: 1.5px 1.5px 0 0; rotate: 45deg; }
[open] > summary::before { rotate: 135deg; }
.tool summary { background: var(--panel); }
summary:hover, .tool summary:hover { background: var(--tint); }
summary > * { overflow: hidden; text-overflow: ellipsis; }
summary b { flex: none; max-width: 50%; font-weight: 600; }
summary :is(code, span) { flex: 1; }
summary code { font-size: 12px; }
summary small { flex: none; font-size: 12px; }
.tool summary b { color: var(--text); }
.failed summary :is(b, small), del { color: var(--red); text-decoration: none; }
ins { color: var(--green); text-decoration: none; }
.tool pre { max-height: 560px; border-top: 1px solid var(--line); }
.tool pre, .aside pre { white-space: pre-wrap; }
.tool .output { background: var(--panel); }
.tool img { max-width: calc(100% - 28px); margin: 14px; }
.aside summary span { font-style: italic; }
.aside > div { max-height: 640px; overflow-y: auto; padding: 6px 14px 14px; color: var(--quiet); font-size: 14px; }

pre.diff { padding: 6px 0; white-space: pre-wrap; }
.diff code > span { display: block; padding: 0 14px 0 30px; }
.diff i { display: inline-block; width: 18px; margin-left: -18px; font-style: normal; }
.added i { color: var(--green); }
.removed i { color: var(--red); }
.added { background: light-dark(#e3f8e8, #16301f); }
.removed { background: light-dark(#ffebeb, #3a1d20); }
.place { color: var(--accent); }
.hljs-comment, .hljs-quote, .hljs-meta { color: var(--quiet); }
.hljs-keyword, .hljs-literal, .hljs-selector-tag, .hljs-name { color: var(--purple); }
.hljs-string, .hljs-regexp, .hljs-code { color: var(--green); }
.hljs-number, .hljs-type, .hljs-built_in, .hljs-variable, .hljs-bullet { color: var(--amber); }
.hljs-title, .hljs-section, .hljs-attr, .hljs-attribute, .hljs-selector-class { color: var(--accent); }

@media (max-width: 900px) {
  body { padding-left: 0; }
  main { padding: 0 16px; }
  nav { position: static; width: auto; max-height: 240px; border-right: 0; border-bottom: 1px solid var(--line); }
  section { padding-top: 24px; }
}
@media print {
  :root:root:root { color-scheme: light; }
  body { padding-left: 0; }
  nav { display: none; }
  .prompt .prose, .tool pre, .aside > div { max-height: none; }
  pre { white-space: pre-wrap; }
}
`;
