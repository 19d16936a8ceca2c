import { clip } from "../../model/text.js";
import type { Output, Style } from "../output.js";
import { safeLine } from "../safe-text.js";

export const TITLE_WIDTH = 48;

export interface Column<Row> {
  title: string;
  value(row: Row): string;
  /** The greatest width of a cell, in terminal columns. A longer value is cut. */
  max?: number;
  /** The narrowest that the column may be cut to, so that a row fits the terminal's width. */
  min?: number;
  right?: boolean;
  style?(row: Row): Style | undefined;
}

/** Matches text made of common characters that are one column wide, as most tables are. */
const SIMPLE = /^[ -~·…]*$/;

/** Returns functions that measure and cut text. The slow-loading Unicode versions load only if needed. */
async function rulerFor(texts: string[]): Promise<typeof import("./width.js")> {
  if (!texts.every((text) => SIMPLE.test(text))) return import("./width.js");
  return {
    measure: (text) => text.length,
    cut: (text, width) => (text.length <= width ? text : `${text.slice(0, width - 1)}…`),
  };
}

export async function printTable<Row>(out: Output, columns: Column<Row>[], rows: Row[]): Promise<void> {
  // Mask before cutting, since a truncated secret might not be recognised.
  const whole = out.masked(rows.map((row) => columns.map(({ value }) => value(row))));
  const values = whole.map((cells) =>
    // Cheaply clip long text first. Four characters per column leaves room for combining marks.
    columns.map(({ max }, index) =>
      safeLine(clip(cells[index] ?? "", 4 * (max || Number.POSITIVE_INFINITY))),
    ),
  );
  const { measure, cut } = await rulerFor(values.flat());
  const lines = [columns.map((column) => column.title), ...values].map((cells) =>
    cells.map((text, index) => cut(text, columns[index]?.max ?? Number.POSITIVE_INFINITY)),
  );
  const widths = columns.map((_, index) =>
    lines.reduce((widest, cells) => Math.max(widest, measure(cells[index] ?? "")), 0),
  );
  let excess =
    widths.reduce((sum, width) => sum + width + 2, -2) - (out.terminal?.columns || Number.POSITIVE_INFINITY);
  for (const [index, { min }] of columns.entries()) {
    const width = widths[index] ?? 0;
    if (min === undefined || excess <= 0 || width <= min) continue;
    const narrower = Math.max(min, width - excess);
    widths[index] = narrower;
    excess -= width - narrower;
    for (const cells of lines) cells[index] = cut(cells[index] ?? "", narrower);
  }
  const text = lines.map((cells, line) => {
    const row = rows[line - 1];
    const padded = cells.map((cell, index) => {
      const column = columns[index];
      const padding = " ".repeat((widths[index] ?? 0) - measure(cell));
      const painted = out.paint(row === undefined ? "dim" : column?.style?.(row), cell);
      return column?.right ? padding + painted : painted + padding;
    });
    return padded.join("  ").trimEnd();
  });
  out.writeExact(`${text.join("\n")}\n`);
}
