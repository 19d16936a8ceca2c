/** Escapes control characters in stored text, which is untrusted and must not control the terminal. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const COLOUR = /\x1b\[[0-9;]{0,32}m/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
/** Makes a control character visible: as its Unicode picture, such as ␛, or else as a `\u` escape. */
const shown = (char: string) =>
  char < " " ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : escaped(char);

/** Keeps newlines (CR LF becomes LF) and tabs, strips ANSI colours, and shows other control characters. */
export const safe = (text: string): string =>
  text.replace(COLOUR, "").replaceAll("\r\n", "\n").replace(CONTROL, shown);

/** Like `safe`, but also replaces newlines and tabs with spaces, for a single line or a table cell. */
export const safeLine = (text: string): string => safe(text).replace(/[\n\t]/g, " ");

export const safeJsonText = (json: string): string => json.replace(CONTROL, escaped);

export const safeJson = (value: unknown): string => safeJsonText(JSON.stringify(value));
