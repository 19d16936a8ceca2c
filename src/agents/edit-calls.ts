/**
 * Infers a tool call's file edits from its transcript. Agents copy and often rename one another's editing
 * tools, so a call is recognised by the shape of its arguments, and a new agent usually needs no entry.
 */
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  tryParse,
} from "../model/json.js";
import { type Part, parsedInput, type ToolCallPart, type ToolResultPart, textOf } from "../model/message.js";

export interface Replacement {
  old: string;
  text: string;
  /** Whether every occurrence is replaced. */
  all?: boolean;
}

/** One change to one file. `path` is as the agent wrote it, and may be relative. */
export type FileEdit = { path: string } & (
  | { kind: "write"; text: string; existed?: boolean }
  /** An empty `replacements` means that the file changed in a way that the call does not describe. */
  | { kind: "replace"; replacements: Replacement[] }
  | { kind: "delete" }
  | { kind: "move"; to: string }
);

const EDITING = /edit|write|replace|create|patch|insert|apply_?diff|delete_?file|^delete$/i;
/** Tools and subcommands that are not taken for file edits, even if the tool's name matches `EDITING`. */
const NOT_EDITING = /^mcp_|todo|stdin|director|folder|^(?:view|read|undo_edit)$/i;
const PATHS = [
  "file_path",
  "filePath",
  "path",
  "target_file",
  "notebook_path",
  "filename",
  "relativeWorkspacePath",
  "absolutePath",
  "AbsolutePath",
  "TargetFile",
];
const CONTENTS = ["content", "contents", "file_text", "CodeContent"];
const REPLACEMENTS = [
  ["old_string", "new_string"],
  ["oldString", "newString"],
  ["oldText", "newText"],
  ["old_text", "new_text"],
  ["old_str", "new_str"],
  ["search", "replace"],
  ["before", "after"],
  ["old", "new"],
  ["TargetContent", "ReplacementContent"],
];
const LISTS = ["edits", "edit", "replacements", "changes", "operations", "ReplacementChunks"];
const SEARCH_BLOCK =
  /^[<-]{3,} SEARCH\n(?::start_line:\d+\n-{3,}\n)?([\s\S]*?)^={3,}\n([\s\S]*?)^[>+]{3,} REPLACE/gm;
const PATCH_START = "*** Begin Patch";
/** Matches failure output, since some agents set no error flag. */
const FAILURE = /^(?:error\b|apply_patch[^\n]*(?:fail|invalid)|script failed|patch rejected|aborted)/i;

const firstOf = (input: JsonObject, names: string[]) =>
  names.map((name) => asString(input[name])).find((value) => value !== undefined);

/** Returns the file path in a call's arguments, whether or not the tool edits files. */
export const pathIn = (call: ToolCallPart): string | undefined => firstOf(asObject(parsedInput(call)), PATHS);

function replacementsIn(input: JsonObject): Replacement[] {
  const all = [
    input.replace_all,
    input.replaceAll,
    input.allow_multiple,
    input.change_all,
    input.AllowMultiple,
  ].includes(true);
  for (const [old, text] of REPLACEMENTS.map((names) => names.map((name) => asString(input[name]))))
    if (old !== undefined)
      return [{ old, text: text ?? "", all: all || Number(input.expected_replacements) > 1 }];
  const blocks = (asString(input.diff) ?? "").matchAll(SEARCH_BLOCK);
  return Array.from(blocks, ([, old = "", text = ""]) => ({ old, text }));
}

function editsInArguments(input: JsonObject, output: string, outer?: string): FileEdit[] {
  const path = firstOf(input, PATHS) ?? outer;
  const listed = LISTS.flatMap((name) => (isObject(input[name]) ? [input[name]] : asArray(input[name])));
  if (listed.length > 0) return listed.flatMap((each) => editsInArguments(asObject(each), output, path));
  if (!path) return [];
  // Appends and inserts supply only the added text, so the resulting content is unknown.
  if (input.mode === "append" || (input.insert_line ?? input.line ?? null) !== null)
    return [{ kind: "replace", path, replacements: [] }];
  const replacements = replacementsIn(input);
  // Several tools create a file by replacing the empty string.
  const text =
    replacements[0]?.old === ""
      ? replacements[0].text
      : (firstOf(input, CONTENTS) ?? (replacements[0] ? undefined : asString(input.new_text)));
  if (text === undefined) return [{ kind: "replace", path, replacements }];
  // Antigravity reports "Created file" even when it overwrites one.
  if (input.Overwrite === true) return [{ kind: "write", path, text }];
  const said = /\b(?:(created)|overwrote|updated)\b/i.exec(output.slice(0, 400).replace(path, ""));
  return [{ kind: "write", path, text, existed: said ? !said[1] : undefined }];
}

/** Parses the edits in an `apply_patch` script. */
function editsInPatch(patch: string): FileEdit[] {
  const sections =
    patch.split(/^\*\*\* End Patch/m)[0]?.split(/^\*\*\* (?=(?:Add|Update|Delete) File:)/m) ?? [];
  return sections.slice(1).flatMap((section): FileEdit[] => {
    const [heading = "", ...lines] = section.replace(/\n$/, "").split("\n");
    const path = heading.slice(heading.indexOf(":") + 1).trim();
    const side = (hunk: string[], sign: string) =>
      hunk
        .flatMap((line) => ([sign, " ", undefined].includes(line[0]) ? [`${line.slice(1)}\n`] : []))
        .join("");
    if (heading.startsWith("Delete")) return [{ kind: "delete", path }];
    if (heading.startsWith("Add")) return [{ kind: "write", path, text: side(lines, "+"), existed: false }];
    const hunks: string[][] = [[]];
    for (const line of lines) {
      if (line.startsWith("@@")) hunks.push([]);
      else hunks.at(-1)?.push(line);
    }
    const replacements = hunks
      .map((hunk) => ({ old: side(hunk, "-"), text: side(hunk, "+") }))
      .filter(({ old, text }) => old !== text);
    const to = /^\*\*\* Move to:(.+)/.exec(lines[0] ?? "")?.[1]?.trim();
    const edit: FileEdit = { kind: "replace", path, replacements };
    return to ? [edit, { kind: "move", path, to }] : [edit];
  });
}

/** Finds patches in a call's input: an argument, a shell here-document, or a string literal in a script. */
function patchesIn(value: Json | undefined): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(patchesIn);
  if (typeof value !== "string" || !value.includes(PATCH_START)) return [];
  if (value.includes(`${PATCH_START}\n`)) return value.split(PATCH_START).slice(1);
  const literals = value.match(/"\*\*\* Begin Patch[^"\\]*(?:\\.[^"\\]*)*"/g) ?? [];
  return literals.flatMap((literal) => asString(tryParse(literal)) ?? []);
}

/** Returns the edits that a call made. Empty for failed calls, and for shell commands other than patches. */
export function editsOf(call: ToolCallPart, result: ToolResultPart): FileEdit[] {
  const output = textOf(result.content);
  if (result.isError || result.exitCode || FAILURE.test(output) || NOT_EDITING.test(call.name)) return [];
  const given = parsedInput(call) ?? call.rawInput;
  const input = asObject(given);
  const path = firstOf(input, PATHS);
  if (path === undefined) {
    const patches = patchesIn(given);
    if (patches.length > 0 && /apply_?patch|^patch/i.test(call.name + JSON.stringify(given)))
      return patches.flatMap(editsInPatch);
  }
  if (!EDITING.test(call.name) || NOT_EDITING.test(asString(input.command) ?? "")) return [];
  if (path && /^delete/i.test(call.name)) return [{ kind: "delete", path }];
  return editsInArguments(input, output);
}

/** Returns a file's content before an edit, which Claude Code records in the result. May be `{$blob}`. */
export const originalIn = (native: Json | undefined): Json | undefined =>
  asObject(asObject(native).toolUseResult).originalFile;

/**
 * Returns the tool calls and results of a subagent that Claude Code repeats in the parent's transcript, as a
 * progress entry. They are the only record of the subagent's edits if its own transcript is lost.
 */
export function relayedParts(native: Json | undefined): Part[] {
  const data = asObject(asObject(native).data);
  if (data.type !== "agent_progress") return [];
  const blocks = asArray(asObject(asObject(data.message).message).content).map(asObject);
  return blocks.flatMap((block): Part[] => {
    const id = asString(block.id) ?? asString(block.tool_use_id) ?? "";
    if (block.type === "tool_use")
      return [{ type: "tool_call", id, name: asString(block.name) ?? "", input: asObject(block.input) }];
    if (block.type !== "tool_result") return [];
    const text = asString(block.content) ?? "";
    return [
      {
        type: "tool_result",
        callId: id,
        content: [{ type: "text", text }],
        isError: block.is_error === true,
      },
    ];
  });
}
