/**
 * Edits turnlog's `[[hooks]]` tables in Kimi Code's settings, and leaves all other text untouched. The tables
 * are recognised by their command, since Kimi Code drops comments when it saves the file.
 */
import { isDeepStrictEqual } from "node:util";
import { parse, stringify, TomlError, type TomlTable } from "smol-toml";
import { uneditable } from "./settings.js";

/** Kimi Code refuses the whole file if a hook has any other key. */
export interface TomlHook {
  event: string;
  matcher?: string;
  command: string;
  timeout: number;
}

/** Matches a `[[hooks]]` table from the line break before it to its last key. Comments after it are left. */
const HOOK_TABLE =
  /(\r?\n)?^[ \t]*\[\[[ \t]*hooks[ \t]*\]\].*(?:(?:\r?\n[ \t]*(?:#.*)?$)*\r?\n[ \t]*[\w"'].*)+(?:\r?\n)?/gm;
/** Matches an empty list of hooks. TOML does not allow tables to be added to a list in this form. */
const EMPTY_LIST = /^[ \t]*hooks[ \t]*=[ \t]*\[\s*\][ \t]*(?:\r?\n|$|(?=#))/m;

/** Returns the parsed settings, or the line at which the text stops being TOML. */
function tryToml(text: string): TomlTable | number {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    // The parser's message quotes the file, which has API keys.
    if (error instanceof TomlError) return error.line;
    throw error;
  }
}

/** Splits the parsed settings into the hooks and all else. Copies them, to compare as plain objects. */
function split(settings: TomlTable): { hooks: unknown[]; others: object } {
  const { hooks = [], ...others } = structuredClone(settings);
  return { hooks: [hooks].flat(), others };
}

export const emptyTomlLists = (text: string): string[] => (EMPTY_LIST.test(text) ? ["hooks"] : []);

/** Puts back the empty list that an install replaced, unless the settings have hooks. */
export function withEmptyTomlList(text: string): string {
  const parsed = tryToml(text);
  if (typeof parsed === "number" || parsed.hooks !== undefined) return text;
  return `hooks = []${text.includes("\r\n") ? "\r\n" : "\n"}${text}`;
}

/** Returns `text` with `wanted` as its only hooks for which `isOurs` is true. */
export function withTomlHooks(
  path: string,
  text: string,
  wanted: TomlHook[],
  isOurs: (command: string) => boolean,
): string {
  const parsed = tryToml(text);
  if (typeof parsed === "number") throw uneditable(path, `is not valid TOML at line ${parsed}`);
  const isOurHook = (hook: unknown) => isOurs(String(Object(hook).command));
  const { hooks, others } = split(parsed);
  if (isDeepStrictEqual(hooks.filter(isOurHook), wanted)) return text;

  let edited = text;
  for (const { 0: table, 1: lineBreak = "", index } of [...text.matchAll(HOOK_TABLE)].reverse()) {
    const own = tryToml(table);
    if (typeof own === "number" || !split(own).hooks.some(isOurHook)) continue;
    const before = edited.slice(0, index);
    const after = edited.slice(index + table.length);
    const wouldJoinLines = after !== "" && before !== "" && !before.endsWith("\n");
    edited = before + (wouldJoinLines ? lineBreak : "") + after;
  }
  if (wanted.length > 0 && parsed.hooks !== undefined && hooks.length === 0)
    edited = edited.replace(EMPTY_LIST, "");
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  for (const hook of wanted)
    edited += `\n[[hooks]]\n${stringify(hook).trimEnd()}\n`.replaceAll("\n", newline);

  // The edit is made on text, so check that it changed turnlog's hooks and nothing else.
  const result = tryToml(edited);
  const expected = { hooks: [...hooks.filter((hook) => !isOurHook(hook)), ...wanted], others };
  if (typeof result === "number" || !isDeepStrictEqual(split(result), expected))
    throw uneditable(path, 'has "hooks" in another form than [[hooks]] tables');
  return edited;
}
