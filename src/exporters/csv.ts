type Cell = string | number | null | undefined;

/** A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. */
function cell(value: Cell): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv<Field extends string>(
  fields: readonly Field[],
  rows: { [field in Field]?: Cell }[],
): string {
  return [fields, ...rows.map((row) => fields.map((field) => row[field]))]
    .map((cells) => `${cells.map(cell).join(",")}\n`)
    .join("");
}
