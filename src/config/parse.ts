/** Parsing and checking one config file. It is loaded only when there is one. */
import { findNodeAtLocation, type ParseError, parse, parseTree, printParseErrorCode } from "jsonc-parser";
import type { z } from "zod";
import { TurnlogError, type Warning } from "../model/errors.js";
import { asArray, asObject, isObject, type JsonObject } from "../model/json.js";
import { clip, countLines } from "../model/text.js";
import { TOOL_ACTIONS, TOOL_NAMES } from "../model/tools.js";
import { PROJECT_SETTINGS, schema } from "./schema.js";

type Path = (string | number)[];

const JSONC = { allowTrailingComma: true, allowEmptyContent: true };
const KINDS: Record<string, string> = {
  boolean: "true or false, without quotes",
  number: "a number, without quotes",
  int: "a whole number",
  string: "text in quotes",
  array: "a list in [ ]",
  object: "an object in { }",
  record: "an object in { }",
};

const lineAt = (text: string, offset: number) => countLines(`${text.slice(0, offset)}.`);

function parseJsonc(source: string, text: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parse(text, errors, JSONC);
  } catch (cause) {
    throw new TurnlogError("bad_config", `${source} nests too deeply to be a config file.`, { cause });
  }
  const [error] = errors;
  if (!error) return value ?? {};
  const what = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  throw new TurnlogError(
    "bad_config",
    `${source}, line ${lineAt(text, error.offset)}: ${what}. It must be JSON; comments are allowed.`,
  );
}

function fixFor(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_type") return `Set it to ${KINDS[issue.expected] ?? issue.expected}`;
  if (issue.code === "invalid_value") return `Set it to "${issue.values.join('" or "')}"`;
  if (issue.code !== "too_small") return issue.message;
  return issue.origin === "string" ? "Give it some text, or remove it" : `Set it to ${issue.minimum} or more`;
}

/** A misspelt name in a rule or in `tools` would leave on what was meant to be off. */
function* unknownNames(values: JsonObject): Generator<[Path, known: string[]]> {
  const tools: string[] = TOOL_NAMES;
  for (const name of Object.keys(asObject(values.tools)))
    if (!tools.includes(name)) yield [["tools", name], tools];
  for (const name of Object.keys(asObject(asObject(values.permission).rules)))
    if (name !== "*" && !tools.includes(name))
      yield [
        ["permission", "rules", name],
        ["*", ...tools],
      ];
  for (const [index, rule] of asArray(asObject(values.permission).rules).entries()) {
    const { tool, action = "*" } = asObject(rule);
    const named = TOOL_NAMES.filter((each) => tool === "*" || tool === each);
    const actions = ["*", ...new Set(named.flatMap((each) => TOOL_ACTIONS[each]))];
    if (named.length === 0)
      yield [
        ["permission", "rules", index, "tool"],
        ["*", ...tools],
      ];
    else if (!actions.includes(String(action))) yield [["permission", "rules", index, "action"], actions];
  }
}

/** A value that has the type of one choice of a union gets that choice's own complaints, which say more. */
function withinUnion(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union") return [issue];
  const meant = issue.errors.find(
    (issues) => !issues.some(({ code, path }) => code === "invalid_type" && path.length === 0),
  );
  return meant?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

/** Removes from a project's values every setting that a project may not set, and returns the paths of those. */
function removeUserSettings(values: JsonObject, path: string[] = []): string[][] {
  return Object.entries(values).flatMap(([key, value]) => {
    const name = [...path, key].join(".");
    if (PROJECT_SETTINGS.includes(name) && !key.includes(".")) return [];
    if (path.length === 0 && PROJECT_SETTINGS.some((allowed) => allowed.startsWith(`${key}.`)))
      return removeUserSettings(asObject(value), [key]);
    delete values[key];
    return path.length === 0 && isObject(value) && Object.hasOwn(schema.shape, key)
      ? Object.keys(value).map((inner) => [key, inner])
      : [[...path, key]];
  });
}

export interface ParseOptions {
  /** False if the text has no lines worth naming. */
  isFile?: boolean;
  /** Given for a project's file. `userFile` is where the settings belong that a project may not set. */
  project?: { userFile?: string };
}

/** What this version does not know is a warning, so that versions can share a file. */
export function parseConfig(
  source: string,
  text: string,
  warn: (warning: Warning) => void,
  { isFile = true, project }: ParseOptions = {},
): JsonObject {
  const value = parseJsonc(source, text);
  let tree: ReturnType<typeof parseTree>;
  const about = (path: Path) => {
    if (!isFile) return path.length > 0 ? `${source}: "${clip(path.join("."), 120)}"` : source;
    tree ??= parseTree(text, [], JSONC);
    // A key that is missing has no line, but the object that lacks it has.
    const node = tree && (findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)));
    const key = path.length > 0 ? `"${clip(path.join("."), 120)}"` : "the file";
    return `${source}, line ${lineAt(text, node?.offset ?? 0)}: ${key}`;
  };
  const doubts: [Path, string][] = [];
  for (const issue of (schema.safeParse(value).error?.issues ?? []).flatMap(withinUnion)) {
    const path = issue.path as Path;
    if (issue.code !== "unrecognized_keys")
      throw new TurnlogError("bad_config", `${about(path)} is wrong. ${fixFor(issue)}.`);
    for (const key of issue.keys) doubts.push([[...path, key], "is not a setting, and was ignored"]);
  }
  for (const [path, known] of unknownNames(asObject(value)))
    doubts.push([path, `names nothing that turnlog has, and has no effect. Use one of ${known.join(", ")}`]);
  for (const [path, doubt] of doubts.slice(0, 20))
    warn({ code: "config", message: `${about(path)} ${doubt}.`, hint: "debug-config" });
  if (project) {
    const isKnown = (name: string) => !doubts.some(([path]) => path.join(".") === name);
    const refused = removeUserSettings(asObject(value)).map((path) => path.join("."));
    for (const name of refused.filter(isKnown).slice(0, 20)) {
      const message = `${source}: a project's file cannot set "${clip(name, 120)}". To use it, move it to ${project.userFile}.`;
      warn({ code: "config", message });
    }
  }
  return value as JsonObject;
}
