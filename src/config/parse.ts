/** Parses and validates a config file. Imported lazily, so that commands without a config skip Zod. */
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

/** Yields unknown tool and action names, since a typo could leave on a tool that the user meant to deny. */
function* unknownNames(values: JsonObject): Generator<[Path, known: string[]]> {
  const tools: string[] = TOOL_NAMES;
  const ruleTools = ["*", ...tools];
  const { rules } = asObject(values.permission);
  for (const name of Object.keys(asObject(values.tools)))
    if (!tools.includes(name)) yield [["tools", name], tools];
  for (const name of Object.keys(asObject(rules)))
    if (!ruleTools.includes(name)) yield [["permission", "rules", name], ruleTools];
  for (const [index, rule] of asArray(rules).entries()) {
    const { tool, action = "*" } = asObject(rule);
    const named = TOOL_NAMES.filter((each) => tool === "*" || tool === each);
    const actions = ["*", ...new Set(named.flatMap((each) => TOOL_ACTIONS[each]))];
    if (named.length === 0) yield [["permission", "rules", index, "tool"], ruleTools];
    else if (!actions.includes(String(action))) yield [["permission", "rules", index, "action"], actions];
  }
}

/** Zod reports a failed union vaguely. If the value has one member's type, returns that member's issues. */
function unwrapUnionIssue(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union") return [issue];
  const matching = issue.errors.find(
    (issues) => !issues.some(({ code, path }) => code === "invalid_type" && path.length === 0),
  );
  return matching?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

/** Deletes from `values` the settings that a project may not set, and returns their paths. */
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
  /** False if the text is not from a file, so that messages omit line numbers. */
  isFile?: boolean;
  /** Set for a project's file. `userFile` is the user's config, suggested for refused settings. */
  project?: { userFile?: string };
}

/** Parses a config. Unknown settings only warn, so that different versions of turnlog can share a file. */
export function parseConfig(
  source: string,
  text: string,
  warn: (warning: Warning) => void,
  { isFile = true, project }: ParseOptions = {},
): JsonObject {
  const value = parseJsonc(source, text);
  let tree: ReturnType<typeof parseTree>;
  const locate = (path: Path) => {
    if (!isFile) return path.length > 0 ? `${source}: "${clip(path.join("."), 120)}"` : source;
    tree ??= parseTree(text, [], JSONC);
    // A missing key has no line, so fall back to the line of its parent object.
    const node = tree && (findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)));
    const key = path.length > 0 ? `"${clip(path.join("."), 120)}"` : "the file";
    return `${source}, line ${lineAt(text, node?.offset ?? 0)}: ${key}`;
  };
  const problems: [Path, string][] = [];
  for (const issue of (schema.safeParse(value).error?.issues ?? []).flatMap(unwrapUnionIssue)) {
    const path = issue.path as Path;
    if (issue.code !== "unrecognized_keys")
      throw new TurnlogError("bad_config", `${locate(path)} is wrong. ${fixFor(issue)}.`);
    for (const key of issue.keys) problems.push([[...path, key], "is not a setting, and was ignored"]);
  }
  for (const [path, known] of unknownNames(asObject(value)))
    problems.push([path, `names nothing that turnlog has, so is ignored. Use one of ${known.join(", ")}`]);
  for (const [path, problem] of problems.slice(0, 20))
    warn({ code: "config", message: `${locate(path)} ${problem}.`, hint: "debug-config" });
  if (project) {
    const isKnown = (name: string) => !problems.some(([path]) => path.join(".") === name);
    const refused = removeUserSettings(asObject(value)).map((path) => path.join("."));
    for (const name of refused.filter(isKnown).slice(0, 20)) {
      const message = `${source}: a project's file cannot set "${clip(name, 120)}". To use it, move it to ${project.userFile}.`;
      warn({ code: "config", message });
    }
  }
  return value as JsonObject;
}
