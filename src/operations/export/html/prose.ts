/** Renders Markdown as HTML. Raw HTML is escaped, images become links, and only web and mail links work. */

import hljs from "highlight.js";
import MarkdownIt from "markdown-it";
import { SHOWN_CHARS } from "../blocks.js";
import { visible } from "../labels.js";
import { html, Markup } from "./markup.js";

/**
 * Size limits for highlighting. Some grammars take quadratic time, above all on a long run of words with no
 * punctuation (`stretch`). Within these limits, rendering time stays linear.
 */
const HIGHLIGHTED = { chars: 24_000, stretch: 500 };

/** The attribute that lets the keyboard reach an element that may scroll. */
export const FOCUSABLE = new Markup(' tabindex="0"');

const isSafeToHighlight = (text: string) =>
  text.length <= HIGHLIGHTED.chars &&
  text.split(/[^\w\s]/).every(({ length }) => length <= HIGHLIGHTED.stretch);

export function highlighted(text: string, language: string): Markup {
  if (!/^[\w+#-]+$/.test(language) || !hljs.getLanguage(language) || !isSafeToHighlight(text))
    return html`${text}`;
  return new Markup(hljs.highlight(text, { language, ignoreIllegals: true }).value);
}

/** Renders one diff line. A hunk can start anywhere in its file, so each line is highlighted separately. */
function diffLine(line: string, language: string): Markup {
  if (/^(?:@@|\*\*\* |diff |(?:\+\+\+|---) [ab/])/.test(line))
    return html`<span class="place">${line}\n</span>`;
  const sign = /^[-+ ]?/.exec(line)?.[0] ?? "";
  const kind = sign === "+" ? "added" : sign === "-" ? "removed" : "same";
  return html`<span class="${kind}"><i>${sign}</i>${highlighted(line.slice(sign.length), language)}\n</span>`;
}

/** Renders a highlighted code block. For a diff, `changes` is the language of the changed file. */
export function codeBlock(source: string, language = "", changes = ""): Markup {
  const text = visible(source).trimEnd();
  if (language === "diff" || language === "patch" || (language === "" && text.startsWith("diff --git "))) {
    const lines = text
      .split("\n")
      .map((line) => diffLine(line, text.length <= HIGHLIGHTED.chars ? changes : ""));
    return html`<pre class="diff"${FOCUSABLE}><code>${lines}</code></pre>`;
  }
  return html`<pre${FOCUSABLE}><code>${highlighted(text, language)}</code></pre>`;
}

function renderer(disabled: string[]): (text: string) => Markup {
  // Link references are off. Their definitions would vanish from the text, and using one long definition many
  // times would make the output quadratic in size.
  const reader = new MarkdownIt({ html: false, breaks: true }).disable(["image", "reference", ...disabled]);
  reader.validateLink = () => true;
  const { rules } = reader.renderer;
  rules.link_open = (tokens, index) => {
    const target = String(tokens[index]?.attrGet("href"));
    const leads = /^(?:https?:\/\/|mailto:)/i.test(target);
    return html`<a ${leads && html`href="${target}" rel="noopener noreferrer" `}title="${target}">`.source;
  };
  rules.fence = rules.code_block = (tokens, index) =>
    codeBlock(tokens[index]?.content ?? "", tokens[index]?.info.trim().split(/\s/)[0]).source;
  rules.table_open = () => html`<table${FOCUSABLE}>`.source;
  // The page's policy allows no style attribute.
  rules.th_open = rules.td_open = (tokens, index) => {
    const alignment = String(tokens[index]?.attrGet("style") ?? "left").replace("text-align:", "");
    return html`<${tokens[index]?.tag} class="${alignment}">`.source;
  };
  return (text) => {
    const tokens = text.length <= SHOWN_CHARS ? reader.parse(visible(text), {}) : undefined;
    // The parser drops text past its nesting limit, so deeply nested text is shown as code.
    if (!tokens || tokens.some(({ level }) => level > 50)) return codeBlock(text);
    return new Markup(reader.renderer.render(tokens, reader.options, {}));
  };
}

export const prose = renderer([]);

/** Renders text that a person typed, in which `__init__` and `C:\*` are literal. */
export const typed = renderer(["emphasis", "strikethrough", "escape", "entity", "lheading", "link"]);
