import hljs from "highlight.js";
import { visible } from "../labels.js";
import { html, Markup } from "./markup.js";

/**
 * Some grammars take quadratic time, above all in a stretch of words and space with no punctuation. Within
 * these bounds, a page still takes time in step with its length.
 */
const HIGHLIGHTED = { chars: 24_000, stretch: 500 };

const isModest = (text: string) =>
  text.length <= HIGHLIGHTED.chars &&
  text.split(/[^\w\s]/).every(({ length }) => length <= HIGHLIGHTED.stretch);

function highlighted(text: string, language: string): Markup {
  if (!/^[\w+#-]+$/.test(language) || !hljs.getLanguage(language) || !isModest(text)) return html`${text}`;
  return new Markup(hljs.highlight(text, { language, ignoreIllegals: true }).value);
}

/** A hunk starts anywhere in its file, so each line is highlighted by itself. */
function diffLine(line: string, language: string): Markup {
  if (/^(?:@@|\*\*\* |diff |(?:\+\+\+|---) [ab/])/.test(line))
    return html`<span class="place">${line}\n</span>`;
  const sign = /^[-+ ]?/.exec(line)?.[0] ?? "";
  const kind = sign === "+" ? "added" : sign === "-" ? "removed" : "same";
  return html`<span class="${kind}"><i>${sign}</i>${highlighted(line.slice(sign.length), language)}\n</span>`;
}

/** `changes` is the language of the file that a diff is of. */
export function codeBlock(source: string, language = "", changes = ""): Markup {
  const text = visible(source).trimEnd();
  if (language === "diff" || language === "patch" || (language === "" && text.startsWith("diff --git "))) {
    const lines = text
      .split("\n")
      .map((line) => diffLine(line, text.length <= HIGHLIGHTED.chars ? changes : ""));
    return html`<pre class="diff"><code>${lines}</code></pre>`;
  }
  return html`<pre><code>${highlighted(text, language)}</code></pre>`;
}
