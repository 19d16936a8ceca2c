/** Markdown as HTML. Raw HTML stays text, an image becomes a link, and only web and mail links lead anywhere. */
import MarkdownIt from "markdown-it";
import { SHOWN_CHARS } from "../blocks.js";
import { visible } from "../labels.js";
import { codeBlock } from "./code.js";
import { html, Markup } from "./markup.js";

function renderer(disabled: string[]): (text: string) => Markup {
  // A definition of a link would vanish from the text, and using it often makes a page quadratic.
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
  // The page's policy allows no style attribute.
  rules.th_open = rules.td_open = (tokens, index) => {
    const alignment = String(tokens[index]?.attrGet("style") ?? "left").replace("text-align:", "");
    return html`<${tokens[index]?.tag} class="${alignment}">`.source;
  };
  return (text) => {
    const tokens = text.length <= SHOWN_CHARS ? reader.parse(visible(text), {}) : undefined;
    // Past its limit of nesting, the reader leaves text out.
    if (!tokens || tokens.some(({ level }) => level > 50)) return codeBlock(text);
    return new Markup(reader.renderer.render(tokens, reader.options, {}));
  };
}

export const prose = renderer([]);

/** For what a person typed, where `__init__` and `C:\*` mean just that. */
export const typed = renderer(["emphasis", "strikethrough", "escape", "entity", "lheading", "link"]);
