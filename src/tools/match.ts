/** Finding plain text in any case, and showing what surrounds it. */
import { boundary, slice } from "../model/text.js";

const AROUND_CHARS = 160;

/** Lower case with every offset kept: İ alone would grow, and Σ has two small forms. */
const folded = (text: string) => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

/** `at` is where the snippet begins in `text`. */
export function findIn(text: string, query: string): { snippet: string; at: number } | undefined {
  const start = folded(text).indexOf(folded(query));
  if (start < 0) return undefined;
  const [at, end] = [boundary(text, start - AROUND_CHARS), start + query.length + AROUND_CHARS];
  return { snippet: `${at > 0 ? "…" : ""}${slice(text, at, end)}${end < text.length ? "…" : ""}`, at };
}
