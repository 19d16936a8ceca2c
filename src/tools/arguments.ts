/** Checking what a model sent, against the same schema that it was shown. */
import { z } from "zod";
import { TurnlogError } from "../model/errors.js";
import { isObject, type JsonObject, tryParse } from "../model/json.js";
import { clip } from "../model/text.js";
import { TOOL_ACTIONS, type ToolName } from "../model/tools.js";
import { DESCRIPTIONS } from "./descriptions.js";
import type { Arguments } from "./types.js";

const NOTHING = {
  id: "",
  item_id: "",
  window_id: "",
  name: "",
  prefix: "",
  content: "",
  query: "",
  pattern: "",
};

const wrong = (message: string) => new TurnlogError("bad_usage", message);

export function parseInput(input: unknown): JsonObject {
  const parsed = typeof input === "string" ? tryParse(input) : (input ?? {});
  if (isObject(parsed)) return parsed;
  throw wrong("The arguments must be one JSON object. Were they cut short?");
}

export function actionOf(tool: ToolName, input: JsonObject): string {
  const actions: readonly string[] = TOOL_ACTIONS[tool];
  const action = actions.length === 0 ? "" : actions.find((each) => each === input.action);
  if (action !== undefined) return action;
  throw wrong(`"action" must be one of ${actions.join(", ")}.`);
}

export function checkArguments(tool: ToolName, action: string, input: JsonObject): Arguments {
  const { fields, takes } = DESCRIPTIONS[tool];
  const taken = takes[action] ?? [];
  const usage = `${action || tool} takes ${taken.map((field) => field.replace("?", " (optional)")).join(", ")}.`;
  // Some models fill in every field of a schema, with null or "" for those that they do not mean.
  const given = Object.entries(input).filter(
    ([key, value]) => value !== null && value !== undefined && (value !== "" || taken.includes(key)),
  );
  const missing = taken.find((field) => !field.endsWith("?") && !given.some(([key]) => key === field));
  if (missing) throw wrong(`"${missing}" is missing. ${usage}`);
  for (const [key, value] of given) {
    if (key === "action" && action !== "") continue;
    if (!taken.some((field) => field.replace("?", "") === key))
      throw wrong(`"${clip(key, 40)}" does not belong here. ${usage}`);
    const [issue] = z.fromJSONSchema(fields[key] ?? {}).safeParse(value).error?.issues ?? [];
    if (issue) throw wrong(`"${key}" is wrong. ${issue.message}.`);
    if (key === "query" && String(value).trim() === "")
      throw wrong('"query" is blank. Say what to look for.');
  }
  return { ...NOTHING, expected_revision: 0, this_project: false, ...Object.fromEntries(given), action };
}
