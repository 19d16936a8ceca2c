/**
 * Renders a session as Markdown. A Markdown viewer may run HTML and fetch images, so stored text goes in a
 * block quote only if it contains neither. Otherwise it goes in a code fence. Both forms also keep the text
 * from posing as one of the document's own headings.
 */
import MarkdownIt, { type Token } from "markdown-it";
import { isMedia, type MediaPart } from "../../model/message.js";
import { type Block, blocksOf, capped, outputOf, SHOWN_CHARS, type ToolUse } from "./blocks.js";
import { viewOf } from "./calls.js";
import type { Copy } from "./copy.js";
import { formatTime, markdownLine, maskingNote, outcome, sessionFacts, totals, visible } from "./labels.js";
import { type Overview, overviewOf } from "./overview.js";

/** Renderers with and without tables disagree on where a code span ends. Text must be harmless to both. */
const READERS = [new MarkdownIt("commonmark"), new MarkdownIt({ html: true })];
for (const reader of READERS) reader.validateLink = () => true;

/** Deeper nesting is treated as unsafe. This is less than the depth at which the parsers stop parsing. */
const MAX_LEVEL = 12;

function isHarmless(token: Token): boolean {
  if (token.level > MAX_LEVEL || token.type === "image" || token.type.startsWith("html")) return false;
  if (token.type === "text") return !/<[A-Za-z/!?]|!\[/.test(token.content);
  if (token.type === "link_open")
    return /^(?:https?:|mailto:|[^:]*(?:\/|$))/i.test(String(token.attrGet("href")));
  return token.children?.every(isHarmless) ?? true;
}

function fenced(text: string, language = ""): string {
  const shown = visible(text).trimEnd();
  const longest = (shown.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${shown}\n${fence}\n\n`;
}

/** Renders a model's text as quoted Markdown if that is safe, and otherwise as a code fence. */
function prose(text: string): string {
  if (text.length > SHOWN_CHARS) return fenced(text);
  const quote = `> ${visible(text).trimEnd().replaceAll("\n", "\n> ")}\n\n`;
  const harmless = READERS.every((reader) => {
    // A link reference definition would affect every other message in the document.
    const env: { references?: never } = {};
    return reader.parse(quote, env).every(isHarmless) && !env.references;
  });
  return harmless ? quote : fenced(text);
}

/** Renders a person's text literally: fenced, if it has characters that may be Markdown markup. */
const typed = (text: string): string =>
  /[\\<&*_[#|~`$]|^[ \t>+=-]|^\d+[.)]|[^\n]\n[^\n]/m.test(text) ? fenced(text) : prose(text);

const folded = (summary: string, body: string) =>
  `<details>\n<summary>${markdownLine(summary)}</summary>\n\n${body}</details>\n\n`;

const attachment = ({ type, mediaType, url }: MediaPart) =>
  `*(${markdownLine([type, mediaType, url?.slice(0, 200)].filter(Boolean).join(", "))})*\n\n`;

function toolUse({ call, result }: ToolUse, copy: Copy, workdir?: string): string {
  const view = call && viewOf(call, workdir);
  const output = result ? outputOf(result, copy.blob) : "";
  const body = [
    ...(view?.listings ?? []).map(({ text, language }) => fenced(capped(text), language)),
    output.trim() && fenced(capped(output)),
    ...(result?.content.filter(isMedia).map(attachment) ?? []),
  ];
  const summary = [call?.name ?? result?.name ?? "Result", view?.subject, outcome(result)];
  return folded(summary.filter(Boolean).join(" · "), body.join(""));
}

function render(block: Block, copy: Copy, { state, abandoned }: Overview): string {
  const notes = [formatTime(block.time), abandoned.has(block.seq) && "later rewound"]
    .filter(Boolean)
    .join(" · ");
  switch (block.kind) {
    case "prompt":
      return `## ${block.speaker} · ${notes}\n\n${typed(block.text)}${block.media.map(attachment).join("")}`;
    case "reply":
      return `**${block.speaker}** · ${notes}\n\n${prose(block.text)}`;
    case "aside":
      return folded(block.label, block.prose ? prose(block.text) : fenced(block.text));
    case "media":
      return attachment(block.part);
    case "tool":
      return toolUse(block, copy, state.workdir);
    case "compaction":
      return folded("The history was compacted", prose(block.summary));
    case "rewind":
      return "*The conversation was rewound, and goes on from an earlier point.*\n\n";
  }
}

export function* markdown(copy: Copy): Generator<string> {
  for (const [index, session] of copy.sessions.entries()) {
    const overview = overviewOf(session);
    const note = maskingNote(overview);
    yield `\n# ${index > 0 ? "Child session: " : ""}${markdownLine(overview.title)}\n\n`;
    if (note && index === 0) yield `**${note}**\n\n`;
    const facts = [...sessionFacts(overview), ...totals(overview)];
    yield `${facts.map(([label, value]) => `- ${label}: ${markdownLine(value)}\n`).join("")}\n`;
    for (const block of blocksOf(overview)) yield render(block, copy, overview);
  }
}
