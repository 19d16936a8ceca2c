/** Rules are matched against text as a person would read it. */
import type { Span } from "../model/text.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const COLOUR = /(?:\x1b|\\u001b)\[[0-9;]{0,32}[mK]/g;

/** `grep --color` puts its codes in the middle of a key. */
export const withoutColour = (text: string): string => text.replace(COLOUR, "");

/** Takes sorted spans of `withoutColour(text)` to the same places in `text`. */
export function inColour(text: string, spans: Span[]): Span[] {
  if (spans.length === 0) return spans;
  const codes = text.matchAll(COLOUR);
  let code = codes.next().value;
  let skipped = 0;
  const inText = (offset: number) => {
    for (; code && code.index <= offset + skipped; code = codes.next().value) skipped += code[0].length;
    return offset + skipped;
  };
  return spans.map(([start, end]) => [inText(start), inText(end - 1) + 1]);
}

/** No rule finds anything in less, and most strings of a record are keys and tags that short. */
const SHORTEST = 9;
/** A run of megabytes overflows the stack of a regular expression. Any key fits in the overlap. */
const WINDOW = 512 * 1024;
const OVERLAP = 32 * 1024;

/** Runs built-in rules over text of any length. Spans may come twice. */
export function scanText(text: string, find: (text: string) => Span[]): Span[] {
  const spans: Span[] = [];
  for (let at = 0; at + SHORTEST <= text.length; at += WINDOW) {
    // In JSON text, the n of a \n would pass for the first letter of the key on the next line.
    const window = text.slice(at, at + WINDOW + OVERLAP).replace(/\\[nrt]/g, "\n\n");
    for (const [start, end] of find(window)) spans.push([at + start, at + end]);
  }
  return spans;
}
