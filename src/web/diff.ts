/** Renders a file's hunks as a table: numbered lines, syntax colours and changed words, in one column or two. */
import { diffWordsWithSpace } from "diff";
import type { Hunk, HunkLine } from "../files/hunks.js";
import type { Span } from "../model/text.js";
import { html, type Markup, unescaped } from "../operations/export/html/markup.js";
import { highlighted } from "../operations/export/html/prose.js";
import { visible } from "../operations/export/labels.js";

/** Two lines are compared word by word only within these limits, since the comparison is quadratic. */
const WORD_DIFF = { chars: 2000, edits: 60 };
/** If less than this share of two lines is common, the line was rewritten, and no word is marked. */
const LEAST_COMMON = 0.4;
/** How many lines are highlighted at a time. The highlighter refuses a long text. */
const HIGHLIGHTED_LINES = 200;

/** A run of text in one syntax colour, which is a class of highlight.js or empty. */
interface Token {
  text: string;
  colour: string;
}

/** Makes control characters visible, and keeps the text on one line. */
export const shownLine = (text: string): string =>
  visible(text.replaceAll("\r", "^M").replaceAll("\x1b", "^["));

/** Splits each line into tokens. The lines are highlighted together, since a comment or a string may span them. */
export function tokensOf(lines: string[], language: string): Token[][] {
  const tokens: Token[][] = [];
  for (let at = 0; at < lines.length; at += HIGHLIGHTED_LINES) {
    const { source } = highlighted(lines.slice(at, at + HIGHLIGHTED_LINES).join("\n"), language);
    const colours: string[] = [];
    tokens.push([]);
    for (const [piece, opened] of source.matchAll(/<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g)) {
      if (opened !== undefined) colours.push(opened);
      else if (piece === "</span>") colours.pop();
      else if (piece === "\n") tokens.push([]);
      else tokens.at(-1)?.push({ text: unescaped(piece), colour: colours.at(-1) ?? "" });
    }
  }
  return tokens;
}

/** Renders a line's tokens, with the `marked` ranges of its text in `<mark>`. */
export function lineMarkup(tokens: Token[] = [], marked: Span[] = []): Markup {
  const slice = (from: number, to: number) => {
    let end = 0;
    return tokens.map(({ text, colour }) => {
      const start = end;
      end += text.length;
      const part = text.slice(Math.max(0, from - start), Math.max(0, to - start));
      return colour && part ? html`<span class="${colour}">${part}</span>` : part;
    });
  };
  const parts = marked.map(
    ([from, to], index) => html`${slice(marked[index - 1]?.[1] ?? 0, from)}<mark>${slice(from, to)}</mark>`,
  );
  return html`${parts}${slice(marked.at(-1)?.[1] ?? 0, Number.POSITIVE_INFINITY)}`;
}

/** Returns the ranges that differ in a removed line and in the line that replaced it. */
function changedWords(old: string, changed: string): { removed: Span[]; added: Span[] } | undefined {
  if (old.length + changed.length > WORD_DIFF.chars) return undefined;
  const parts = diffWordsWithSpace(old, changed, { maxEditLength: WORD_DIFF.edits }) ?? [];
  const common = parts.map((part) => (part.added || part.removed ? "" : part.value)).join("");
  const shorter = Math.min(old.trim().length, changed.trim().length);
  if (parts.length === 0 || common.trim().length < LEAST_COMMON * shorter) return undefined;
  const spansOf = (side: "added" | "removed", text: string) => {
    const spans: Span[] = [];
    let at = 0;
    for (const part of parts.filter((each) => each[side] || !(each.added || each.removed))) {
      const last = spans.at(-1);
      const joinsLast = part[side] && last !== undefined && text.slice(last[1], at).trim() === "";
      if (joinsLast) spans.pop();
      if (part[side]) spans.push([joinsLast ? last[0] : at, at + part.value.length]);
      at += part.value.length;
    }
    return spans;
  };
  return { removed: spansOf("removed", old), added: spansOf("added", changed) };
}

/** Lines side by side: a line of context twice, or a removed line and the added line in its place. */
interface Row {
  old?: HunkLine | undefined;
  changed?: HunkLine | undefined;
}

function rowsOf(lines: HunkLine[]): Row[] {
  const rows: Row[] = [];
  let unpaired = 0;
  for (const [index, line] of lines.entries()) {
    const paired = rows[unpaired];
    if (line.sign === " ") unpaired = rows.push({ old: line, changed: line });
    else if (line.sign === "-") {
      if (lines[index - 1]?.sign === "+") unpaired = rows.length;
      rows.push({ old: line });
    } else {
      if (paired) paired.changed = line;
      else rows.push({ changed: line });
      unpaired++;
    }
  }
  return rows;
}

const KINDS = { "+": "plus", "-": "minus", " ": "kept" };

/** Returns a function that renders the cell of any line of a hunk. */
function cellsOf(lines: HunkLine[], rows: Row[], language: string): (line: HunkLine) => Markup {
  // A carriage return is shown only where it tells lines apart.
  const isAllCrlf = lines.every(({ text, isUnterminated }) => isUnterminated || text.endsWith("\r"));
  const textOf = ({ text }: HunkLine) => shownLine(isAllCrlf ? text.replace(/\r$/, "") : text);
  const tokens = new Map<HunkLine, Token[] | undefined>();
  for (const sign of ["-", "+"]) {
    if (!lines.some((line) => line.sign === sign)) continue;
    const side = lines.filter((line) => line.sign === sign || line.sign === " ");
    const found = tokensOf(side.map(textOf), language);
    for (const [index, line] of side.entries()) tokens.set(line, found[index]);
  }
  const marked = new Map<HunkLine, Span[] | undefined>();
  for (const { old, changed } of rows) {
    if (!old || !changed || old === changed) continue;
    const words = changedWords(textOf(old), textOf(changed));
    marked.set(old, words?.removed).set(changed, words?.added);
  }
  return (line) => {
    const code = tokens.has(line) ? lineMarkup(tokens.get(line), marked.get(line)) : textOf(line);
    return html`<td class="code ${KINDS[line.sign]}">${code}${line.isUnterminated && html`<small>No newline at end of file</small>`}</td>`;
  };
}

export interface DiffStyle {
  /** A file extension, or another name that highlight.js knows. */
  language: string;
  isSplit: boolean;
  /** Returns what to show beside the header of the hunk at `index`. */
  about(index: number): Markup | false;
}

export function diffTable(hunks: Hunk[], { language, isSplit, about }: DiffStyle): Markup {
  const bodies = hunks.map(({ header, lines }, index) => {
    const rows = rowsOf(lines);
    const cell = cellsOf(lines, rows, language);
    const number = (line: HunkLine, side: "oldNumber" | "newNumber") =>
      html`<td class="number ${KINDS[line.sign]}">${line[side]}</td>`;
    const half = (line: HunkLine | undefined, side: "oldNumber" | "newNumber") =>
      line ? html`${number(line, side)}${cell(line)}` : html`<td class="blank" colspan="2"></td>`;
    const shown = isSplit
      ? rows.map(({ old, changed }) => html`<tr>${half(old, "oldNumber")}${half(changed, "newNumber")}</tr>`)
      : lines.map((line) => html`<tr>${number(line, "oldNumber")}${half(line, "newNumber")}</tr>`);
    return html`<tbody><tr class="hunk"><td colspan="${isSplit ? 4 : 3}"><div><code>${header}</code>${about(index)}</div></td></tr>${shown}</tbody>`;
  });
  return html`<table class="lines"><colgroup><col class="number">${isSplit && html`<col>`}<col class="number"><col></colgroup>${bodies}</table>`;
}
