/** Measures and cuts text in terminal columns. The text may have no escape sequences other than colours. */
import sliceAnsi from "slice-ansi";
import stringWidth from "string-width";

export const measure = (text: string): number => stringWidth(text);

/** Cuts `text` to at most `width` columns, ending in an ellipsis if anything was removed. */
export function cut(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  // A wide character may straddle the cut.
  for (let end = width - 1; end >= 0; end--) {
    const start = sliceAnsi(text, 0, end);
    if (stringWidth(start) < width) return `${start}…`;
  }
  return "";
}
