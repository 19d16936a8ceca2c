/** Formats a tool call for display, mostly by its argument names, since tool names differ between agents. */
import { diffLines } from "diff";
import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "../../model/json.js";
import { inputText, parsedInput, type ToolCallPart } from "../../model/message.js";
import { gist } from "../../model/text.js";
import { capped } from "./blocks.js";

export interface CallListing {
  /** A language's name or a file's extension. */
  language: string;
  text: string;
  /** For a diff, the language of the file that it changes. */
  changes?: string;
}

export interface CallView {
  /** A one-line summary of the call. */
  subject: string;
  listings: CallListing[];
  /** The language of the output, if the call reads a file. */
  outputLanguage?: string;
}

const PATHS = ["file_path", "filePath", "path", "notebook_path"];
const COMMANDS = ["command", "cmd"];
const SUBJECTS = ["pattern", "query", "url", "subject", "description", "summary", "prompt", "message"];
const PATCHED_FILE = /^\*\*\* (?:Add|Update|Delete) File: (.*)/gm;
export const EDITS = [
  ["old_string", "new_string"],
  ["oldString", "newString"],
  ["oldText", "newText"],
  ["old_str", "new_str"],
];
/** Past this many changed lines, an edit is shown as all of the old and then all of the new. */
const MAX_EDIT_LINES = 400;

function diffOf(before: string, after: string): string {
  const terminated = (text: string) => text && capped(text).replace(/\n?$/, "\n");
  const old = terminated(before);
  const changed = terminated(after);
  const changes = diffLines(old, changed, { maxEditLength: MAX_EDIT_LINES }) ?? [
    { value: old, removed: true, added: false },
    { value: changed, removed: false, added: true },
  ];
  return changes
    .flatMap(({ value, added, removed }) =>
      value
        .split("\n")
        .slice(0, -1)
        .map((line) => (added ? "+" : removed ? "-" : " ") + line),
    )
    .join("\n");
}

export function diffIn(edit: JsonObject): string | undefined {
  for (const [before, after] of EDITS.map((names) => names.map((name) => asString(edit[name])))) {
    if (before !== undefined && after !== undefined) return diffOf(before, after);
  }
  return undefined;
}

const extensionOf = (path = "") => /\.(\w{1,12})$/.exec(path)?.[1] ?? "";

/** Returns a command as text. For `["bash", "-lc", script]`, that is just the script. */
function commandText(value: Json | undefined): string | undefined {
  if (!Array.isArray(value) || !value.every((word) => typeof word === "string")) return asString(value);
  const [program = "", flag = "", script] = value;
  const isScript = value.length === 3 && /(?:^|\/)(?:ba|da|z|k|fi)?sh$/.test(program) && /^-l?c$/.test(flag);
  return isScript ? script : value.join(" ");
}

/** Yields each code listing for a call, with the names of the arguments that the listing shows. */
function* listingsOf(input: JsonObject, extension: string): Generator<[CallListing, readonly string[]]> {
  const diff = diffIn(input);
  if (diff !== undefined) yield [{ language: "diff", text: diff, changes: extension }, EDITS.flat()];
  const diffs = asArray(input.edits).map((edit) => diffIn(asObject(edit)));
  if (diffs.length > 0 && !diffs.includes(undefined)) {
    yield [{ language: "diff", text: diffs.join("\n@@\n"), changes: extension }, ["edits"]];
  }
  for (const [name, value] of Object.entries(input)) {
    const command = COMMANDS.includes(name) && commandText(value);
    if (command) yield [{ language: "bash", text: command }, [name]];
    // Multi-line text gets its own listing, since it is hard to read as a JSON string.
    else if (typeof value === "string" && value.includes("\n") && !(diff && EDITS.flat().includes(name))) {
      yield [{ language: extension || languageOf(value), text: value }, [name]];
    }
  }
}

function languageOf(text: string): string {
  if (text.startsWith("*** Begin Patch")) return "diff";
  return /^(?:const|let|await) /.test(text) ? "javascript" : "";
}

/** Shows a path inside `workdir` as relative to it. Windows programs give a drive's letter in either case. */
function shortenPath(path: string, workdir: string): string {
  const withDrive = (text: string) => text.replace(/^[a-z]:/, (drive) => drive.toUpperCase());
  const rest = path.slice(workdir.length);
  const isInside = withDrive(path).startsWith(withDrive(workdir)) && /^(?:[/\\]|$)/.test(rest);
  return isInside ? rest.slice(1) || "." : path;
}

export function viewOf(call: ToolCallPart, workdir?: string): CallView {
  const input = parsedInput(call) ?? call.rawInput ?? {};
  const local = (path: string) => (workdir ? shortenPath(path, workdir) : path);
  if (!isObject(input)) {
    const text = asString(input) ?? JSON.stringify(input);
    const language = languageOf(text);
    const files = language === "diff" ? [...text.matchAll(PATCHED_FILE)].map((match) => match[1] ?? "") : [];
    const changes = files.length === 1 ? extensionOf(files[0]) : undefined;
    return {
      subject: gist(files.map(local).join(" ") || text, 200),
      listings: [{ language, text, changes }],
    };
  }

  const first = (names: string[]) => names.map((name) => commandText(input[name])).find(Boolean);
  const path = first(PATHS);
  const found = [...listingsOf(input, extensionOf(path))];
  const listings = found.map(([listing]) => listing);
  const shown = new Set(found.flatMap(([, names]) => names));
  const others = Object.entries(input).filter(([name]) => !shown.has(name));
  // Show the other arguments, unless there is a listing and they are only the path and false flags.
  if (others.some(([, value]) => listings.length === 0 || (value !== path && value !== false))) {
    const data = Object.fromEntries(others);
    const brief = JSON.stringify(data);
    listings.push({ language: "json", text: brief.length <= 160 ? brief : JSON.stringify(data, null, 2) });
  }
  const about = [first([...COMMANDS, ...SUBJECTS]), path && local(path)].filter(Boolean).join(" ");
  return {
    subject: gist(about || inputText(call), 200),
    listings,
    outputLanguage: /^(?:read|view)/i.test(call.name) ? extensionOf(path) : undefined,
  };
}
