/** The style of the review pages: Changes, Blame and the undo's preview. */
export const REVIEW_STYLE = `
body main:has(> .reviewing) { max-width: 1560px; }
.reviewing {
  --plus: light-dark(#eafbee, #14261b); --plus-word: light-dark(#c4f1cf, #1c4429);
  --minus: light-dark(#fff1f0, #2c1a1d); --minus-word: light-dark(#ffd9d6, #552429);
}
.reviewing > header { margin-bottom: 12px; }
.reviewing > header h1 a[href] { color: inherit; text-decoration: none; }
.reviewing > header h1 a:hover { text-decoration: underline; }
.reviewing > header + .note, .reviewing > header .note { margin: -8px 0 0; }
.scope { display: flex; flex-wrap: wrap; align-items: end; gap: 8px 16px; margin: 12px 0; }
.scope form { flex: 1 1 420px; max-width: 760px; }
.caution { margin: 10px 0; padding: 8px 14px; border-radius: 8px; background: color-mix(in srgb, var(--amber) 9%, var(--page)); color: var(--amber); font-size: 13px; }
.caution a[href] { color: inherit; }
.segments { display: inline-flex; max-width: 100%; flex-wrap: wrap; padding: 2px; border: 1px solid var(--line); border-radius: 8px; background: var(--panel); font-size: 13px; line-height: 20px; }
.segments a[href] { padding: 3px 10px; border-radius: 6px; color: var(--quiet); text-decoration: none; }
.segments a[href]:hover { color: var(--text); }
.segments a[href][aria-current="true"] { background: var(--page); box-shadow: 0 0 0 1px var(--line); color: var(--text); font-weight: 600; }
.review-tools { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 12px; margin: 16px 0; }
.review-tools .spacer { flex: 1; }
.tally { color: var(--quiet); font-size: 13px; white-space: nowrap; }
.counts { font: 600 12px var(--mono); white-space: nowrap; }
.review { display: grid; grid-template-columns: 260px minmax(0, 1fr); gap: 20px; align-items: start; }
.is-created { color: var(--green); }
.is-deleted { color: var(--red); }
.is-modified { color: var(--amber); }
.is-renamed { color: var(--purple); }

.file-tree { position: sticky; top: 64px; max-height: calc(100vh - 80px); overflow-y: auto; font-size: 13px; line-height: 18px; }
.file-tree ul { margin: 0; padding: 0; list-style: none; }
.file-tree ul ul { margin-left: 10px; padding-left: 4px; border-left: 1px solid var(--line); }
.file-tree details, .file-tree details[open] { margin: 0; border: 0; border-radius: 0; }
.file-tree :is(summary, a[href]) { display: flex; gap: 8px; padding: 3px 7px; border-radius: 6px; white-space: normal; text-decoration: none; outline-offset: -2px; }
.file-tree a[href] { color: var(--text); }
.file-tree :is(summary, a[href]):hover { background: var(--panel); }
.file-tree i { flex: none; font: 700 11px/18px var(--mono); }
.file-tree a[href].group { display: block; margin-top: 12px; overflow: hidden; font-weight: 600; text-overflow: ellipsis; white-space: nowrap; }
.file-tree a[href].group:first-child { margin-top: 0; }

.file-group + .file-group { margin-top: 32px; }
.turn-heading { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 16px; margin-bottom: 12px; padding: 10px 14px; border-radius: 10px; background: var(--tint); }
.turn-heading > div { flex: 1 1 260px; min-width: 0; }
.turn-heading :is(h2, p) { margin: 0; }
.turn-heading h2 { font-size: 15px; font-weight: 550; }
:target > .turn-heading, .changed-file:target { box-shadow: 0 0 0 2px var(--accent); }
details.changed-file, details.changed-file[open] { margin: 0 0 14px; border: 1px solid var(--line); overflow: clip; }
.changed-file > summary { position: sticky; top: 48px; z-index: 1; align-items: center; padding: 8px 12px; background: var(--panel); }
.changed-file > summary:hover { color: var(--text); }
.changed-file[open] > summary { border-bottom: 1px solid var(--line); }
.changed-file > summary > span { flex: none; }
.changed-file > summary .path { flex: 1; font: 12.5px/1.5 var(--mono); white-space: normal; }
.changed-file .path b { color: var(--text); }
.changed-file .status { padding: 0 7px; border: 1px solid; border-radius: 10px; font-size: 11.5px; line-height: 17px; }
.changed-file .caution { margin: 0; border-radius: 0; }
.file-bar { display: flex; flex-wrap: wrap; gap: 0 16px; margin: 0; padding: 3px 12px; color: var(--quiet); font-size: 12.5px; line-height: 24px; }
.file-bar span { flex: 1 1 auto; }
.unshown { margin: 0; padding: 16px; color: var(--quiet); font-size: 13px; text-align: center; }

table.lines { width: 100%; border-collapse: collapse; table-layout: fixed; font: 12px/20px var(--mono); tab-size: 4; }
.lines td { padding: 0; vertical-align: top; }
.lines col.number { width: 52px; }
.lines td.number { padding-right: 8px; color: var(--quiet); text-align: right; white-space: nowrap; user-select: none; }
.lines td.code { position: relative; padding: 0 10px 0 22px; white-space: pre-wrap; }
.lines .code::before { position: absolute; left: 7px; }
.lines .code.plus::before { content: "+"; color: var(--green); }
.lines .code.minus::before { content: "−"; color: var(--red); }
.lines .code small { display: block; color: var(--quiet); font-style: italic; user-select: none; }
.lines .plus { background: var(--plus); }
.lines .minus { background: var(--minus); }
.lines .blank { background: var(--panel); }
.lines .code + .number, .lines .blank + .number { border-left: 1px solid var(--line); }
.lines mark, .lines mark span { padding: 0; border-radius: 2px; color: var(--text); }
.lines .plus mark { background: var(--plus-word); }
.lines .minus mark { background: var(--minus-word); }
.lines .hunk td { padding: 3px 12px; background: var(--tint); color: var(--quiet); }
.hunk td > div { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 16px; }
.hunk code { font: inherit; }
.hunk-turns { flex: 1 1 240px; min-width: 0; font: 12.5px/24px Inter, system-ui, sans-serif; }
.hunk-turns a[href] { display: block; overflow: hidden; color: var(--text); text-decoration: none; text-overflow: ellipsis; white-space: nowrap; }
.hunk-turns a:hover { text-decoration: underline; }
.hunk-turns b { color: var(--accent); font-weight: 600; }
.hunk-turns details, .hunk-turns details[open] { margin: 0; border: 0; }
.hunk-turns summary { padding: 0 2px; }

.blamed { border: 1px solid var(--line); border-radius: 8px; overflow: clip; }
.blamed > div { display: grid; grid-template-columns: 400px minmax(0, 1fr); }
.blamed > div + div { border-top: 1px solid var(--line); }
.blamed .author { margin: 0; padding: 4px 12px; border-right: 1px solid var(--line); background: var(--panel); color: var(--quiet); font-size: 12px; }
.blamed .author > a:first-child { display: block; overflow: hidden; font-size: 13px; line-height: 24px; text-decoration: none; text-overflow: ellipsis; white-space: nowrap; }
.blamed .by-agent .author { box-shadow: inset 3px 0 var(--accent); }
.blamed .lines { align-self: start; margin: 4px 0; }
.blamed .number a[href] { display: block; color: inherit; text-decoration: none; }
.blamed tr:is(:hover, :target) { background: var(--tint); }
.clash { margin: 14px 0; padding: 2px 16px 10px; border-left: 3px solid var(--red); }
.clash pre { white-space: pre-wrap; }
.command { padding: 10px 14px; border: 1px solid var(--line); border-radius: 8px; background: var(--panel); white-space: pre-wrap; user-select: all; }
.commit-list { padding: 0; list-style: none; }
.commit-list li { padding: 8px 0; border-top: 1px solid var(--line); }

@media (max-width: 900px) {
  .review, .blamed > div { display: block; }
  .file-tree { position: static; max-height: 200px; margin-bottom: 14px; padding: 6px; border: 1px solid var(--line); border-radius: 8px; }
  .lines col.number { width: 34px; }
  .lines td.number { padding-right: 3px; font-size: 10.5px; }
  .lines td.code { padding: 0 4px 0 14px; }
  .lines .code::before { left: 3px; }
  .blamed .author { border-right: 0; }
}
@media (max-width: 600px) {
  .review-tools .spacer, .segments[aria-label="Layout"]:has(:first-child[aria-current="true"]) { display: none; }
}
`;
