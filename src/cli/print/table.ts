import { clip } from "../../model/text.js";
import type { Output, Style } from "../output.js";
import { safeLine } from "../safe-text.js";

export const TITLE_WIDTH = 48;

export interface Column<Row> {
  title: string;
  value(row: Row): string;
  /** Cut the value to this many columns. */
  max?: number;
  /** At a terminal, it may be cut to as few as this many, so that a row fits on a line. */
  min?: number;
  right?: boolean;
  style?(row: Row): Style | undefined;
}

/** Text in which every character takes one column. Most tables hold nothing else. */
const SIMPLE = /^[ -~·…]*$/;

/** Functions that measure and cut `texts` by terminal columns. The libraries take longer to load than a list does. */
async function rulerFor(texts: string[]): Promise<typeof import("./width.js")> {
  if (!texts.every((text) => SIMPLE.test(text))) return import("./width.js");
  return {
    measure: (text) => text.length,
    cut: (text, width) => (text.length <= width ? text : `${text.slice(0, width - 1)}…`),
  };
}

export async function printTable<Row>(out: Output, columns: Column<Row>[], rows: Row[]): Promise<void> {
  // Cells are masked before they are cut.
  const whole = out.masked(rows.map((row) => columns.map(({ value }) => value(row))));
  const values = whole.map((cells) =>
    // A character takes a column at least, or is one of the few marks on one that does.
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
