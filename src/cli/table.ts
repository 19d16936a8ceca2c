import type { Output, Style } from "./output.js";
import { safeLine } from "./safe-text.js";

export const TITLE_WIDTH = 48;

export interface Column<Row> {
  title: string;
  value(row: Row): string;
  /** Cut the value to this many columns. */
  max?: number;
  right?: boolean;
  style?(row: Row): Style | undefined;
}

type Measure = (text: string) => number;

/** Each of these takes one column, which spares most tables the loading of Unicode's widths. */
const NARROW = /^[ -~\u00a0-\u00ac\u00ae-\u02ff\u2010-\u2027\u2190-\u2193\u2400-\u241f\u2580-\u259f]*$/;

function cut(text: string, max: number, measure: Measure): string {
  if (measure(text) <= max) return text;
  if (NARROW.test(text)) return `${text.slice(0, max - 1)}…`;
  let kept = "";
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    if (measure(kept + segment) >= max) break;
    kept += segment;
  }
  return `${kept}…`;
}

export async function printTable<Row>(out: Output, columns: Column<Row>[], rows: Row[]): Promise<void> {
  const values = rows.map((row) => columns.map((column) => safeLine(column.value(row))));
  const wide = values.some((cells) => !NARROW.test(cells.join("")))
    ? (await import("string-width")).default
    : undefined;
  const measure: Measure = (text) => (wide && !NARROW.test(text) ? wide(text) : text.length);

  const lines = [columns.map((column) => column.title), ...values].map((cells) =>
    cells.map((text, index) => cut(text, columns[index]?.max ?? Number.POSITIVE_INFINITY, measure)),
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
