/** The style rules that only the session page uses. They follow the site's shared rules. */
export const SESSION_STYLE = `
/* The page's script keeps the reader's place as parts change. */
html:has(#session) { overflow-anchor: none; }
#session h1 { font-size: 22px; }
#figures:empty { min-height: 300px; }
#figures > .note { margin: 8px 2px; }
#heading dd a { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 1; overflow: hidden; }
#earlier, #end { text-align: center; }
#end { margin-top: 24px; }
#prompts [aria-current] { background: var(--tint); box-shadow: inset 2px 0 var(--accent); }
#notices { position: sticky; bottom: 12px; }
#notices p { margin: 6px 0 0; padding: 8px 14px; border: 1px solid var(--amber); border-radius: 8px; background: var(--page); color: var(--amber); font-size: 13px; }
.hit { margin-left: -14px; padding-left: 11px; border-left: 3px solid var(--amber); }
.hit mark { color: var(--text); }
.hit mark.current { outline: 2px solid var(--amber); }
p.whole { margin: 2px 12px 8px; }
pre.whole { padding: 0; white-space: pre-wrap; }
.resume dl { display: grid; grid-template-columns: auto minmax(0, 1fr); align-items: center; gap: 4px 16px; padding: 8px 14px 12px; font-size: 13px; }
.resume dd { display: flex; align-items: center; justify-content: space-between; gap: 12px; }
.resume code { user-select: all; }
.resume .copy { flex: none; min-width: 72px; padding: 2px 8px; }
@media (max-width: 900px) {
  nav:has(#prompts) { max-height: 168px; }
  #session h1 { font-size: 18px; }
  #session .totals { display: grid; grid-template-columns: repeat(auto-fill, minmax(88px, 1fr)); column-gap: 12px; }
  #session .totals dd { font-size: 18px; }
  .resume dl { grid-template-columns: minmax(0, 1fr); }
}
`;
