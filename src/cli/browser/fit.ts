/** Fitting text to columns. It has been made safe already, so its only escape sequences are turnlog's colours. */
import sliceAnsi from "slice-ansi";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

/** At most `width` columns, ending in an ellipsis if anything was cut. */
export function cut(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  // A wide character may straddle the cut.
  for (let end = width - 1; end >= 0; end--) {
    const start = sliceAnsi(text, 0, end);
    if (stringWidth(start) < width) return `${start}…`;
  }
  return "";
}

/** Exactly `width` columns. */
export function cell(text: string, width: number): string {
  const fitted = cut(text, width);
  return fitted + " ".repeat(Math.max(0, width - stringWidth(fitted)));
}

/** `left` and `right` at the two ends of a row. It is `left` that gives way. */
export function spread(left: string, right: string, width: number): string {
  return `${cell(left, width - stringWidth(right) - 1)} ${right}`;
}

/** The rows of one line. They all keep its indent, so that content never passes for a heading. */
export function wrap(line: string, width: number): string[] {
  if (stringWidth(line) <= width) return [line];
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a colour may come before the indent
  const [lead = "", colours = "", spaces = ""] = /^((?:\x1b\[[\d;]*m)*)( *)/.exec(line) ?? [];
  const indent = spaces.slice(0, width >> 1);
  return wrapAnsi(colours + line.slice(lead.length), Math.max(2, width - indent.length), { hard: true })
    .split("\n")
    .map((row) => indent + row);
}
