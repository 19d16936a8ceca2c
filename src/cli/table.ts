import { clip } from "../model/text.js";
import type { Output, Style } from "./output.js";
import { safeLine } from "./safe-text.js";
import { rulerFor } from "./width.js";

export const TITLE_WIDTH = 48;

export interface Column<Row> {
  title: string;
  value(row: Row): string;
  /** Cut the value to this many columns. */
  max?: number;
  right?: boolean;
  style?(row: Row): Style | undefined;
}

export async function printTable<Row>(out: Output, columns: Column<Row>[], rows: Row[]): Promise<void> {
  const values = rows.map((row) =>
    // A character takes a column at least, or is one of the few marks on one that does.
    columns.map(({ value, max }) => safeLine(max ? clip(value(row), 4 * max) : value(row))),
  );
  const { measure, cut } = await rulerFor(values.flat());
  const lines = [columns.map((column) => column.title), ...values].map((cells) =>
    cells.map((text, index) => cut(text, columns[index]?.max ?? Number.POSITIVE_INFINITY)),
  );
  const widths = columns.map((_, index) =>
    lines.reduce((widest, cells) => Math.max(widest, measure(cells[index] ?? "")), 0),
  );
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
  out.line(text.join("\n"));
}
