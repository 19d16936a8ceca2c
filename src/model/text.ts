/** Text helpers. Cuts never split a surrogate pair: half an emoji makes a provider refuse the request. */

/** Clamps `index` to the text, and moves it back by one if it falls inside a surrogate pair. */
export function boundary(text: string, index: number): number {
  if (index <= 0) return 0;
  if (index >= text.length) return text.length;
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

export const slice = (text: string, from: number, to = text.length): string =>
  text.slice(boundary(text, from), boundary(text, to));

/** Truncates `text` to at most `max` UTF-16 units, ending in an ellipsis if anything was cut. */
export const clip = (text: string, max: number): string =>
  text.length <= max ? text : `${slice(text, 0, max - 1)}…`;

/** Returns the start of `text` on one line, with white space collapsed. */
export const gist = (text: string, max: number): string =>
  clip(
    slice(text.trimStart(), 0, max * 8)
      .replace(/\s+/g, " ")
      .trim(),
    max,
  );

export function countLines(text: string): number {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A half-open range of UTF-16 offsets. */
export type Span = [start: number, end: number];

/** Sorts spans and merges any that overlap or touch. */
export function mergeSpans(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** Quotes `text` for PowerShell, which takes typographic quotes for plain ones. */
export const powerShellString = (text: string): string => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;

/** Quotes `text`, if needed, as one word of a command for a POSIX shell or, on Windows, for PowerShell. */
export function shellWord(text: string): string {
  if (process.platform === "win32") return /^[\w+=:./-]+$/.test(text) ? text : powerShellString(text);
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Returns a command line that runs `command` in `folder`. Windows's own PowerShell has no `&&`. */
export const commandIn = (folder: string, command: string): string =>
  process.platform === "win32"
    ? `cd -LiteralPath ${shellWord(folder)} -ErrorAction Stop; ${command}`
    : `cd ${shellWord(folder)} && ${command}`;

export type SecretFinder = (text: string) => Span[];
