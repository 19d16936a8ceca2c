/** Runs one tool call from a model: checks the policy and the arguments, then builds the reply. */

import { z } from "zod";
import { TurnlogError, toTurnlogError } from "../../model/errors.js";
import { isObject, type JsonObject, tryParse } from "../../model/json.js";
import { clip } from "../../model/text.js";
import { readsOtherSessions, TOOL_ACTIONS, type ToolName, UNTRUSTED } from "../../model/tools.js";
import { grepArtifact, readArtifact } from "./artifacts.js";
import { DESCRIPTIONS } from "./descriptions.js";
import { history } from "./history.js";
import { notes } from "./notes.js";
import { listedTools, type ToolPolicy } from "./policy.js";
import type { ToolArguments, ToolHost, ToolRequest, ToolResult, ToolSession } from "./types.js";

interface Call {
  name: string;
  input: unknown;
  callId?: string;
}

const EMPTY_ARGUMENTS = {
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

function parseInput(input: unknown): JsonObject {
  const parsed = typeof input === "string" ? tryParse(input) : (input ?? {});
  if (isObject(parsed)) return parsed;
  throw wrong("The arguments must be one JSON object. Were they cut short?");
}

function actionOf(tool: ToolName, input: JsonObject): string {
  const actions: readonly string[] = TOOL_ACTIONS[tool];
  const action = actions.length === 0 ? "" : actions.find((each) => each === input.action);
  if (action !== undefined) return action;
  throw wrong(`"action" must be one of ${actions.join(", ")}.`);
}

/** Validates a model's arguments against the same schema that the model was shown. */
function checkArguments(tool: ToolName, action: string, input: JsonObject): ToolArguments {
  const { fields, takes } = DESCRIPTIONS[tool];
  const taken = takes[action] ?? [];
  const usage = `${action || tool} takes ${taken.map((field) => field.replace("?", " (optional)")).join(", ")}.`;
  // Some models fill in every field of a schema, using null or "" for the fields that they mean to omit.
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
  return {
    ...EMPTY_ARGUMENTS,
    expected_revision: 0,
    this_project: false,
    ...Object.fromEntries(given),
    action,
  };
}

const IN_SESSION: Record<
  Exclude<ToolName, "search_sessions" | "read_session">,
  (session: ToolSession, request: ToolRequest) => object | Promise<object>
> = { history, notes, read_artifact: readArtifact, grep_artifact: grepArtifact };

function answer(policy: ToolPolicy, host: ToolHost, { name, input, callId }: Call): Promise<object> {
  const { agent, grants } = policy;
  const grant = grants.find(({ tool, hiddenBy }) => tool === name && !hiddenBy);
  if (!grant) {
    const others = listedTools(policy).join(", ") || "none";
    throw new TurnlogError(
      "not_found",
      `There is no tool "${clip(String(name), 80)}". turnlog has: ${others}.`,
    );
  }
  const { tool, denied } = grant;
  const fields = parseInput(input);
  const action = actionOf(tool, fields);
  const denial = denied.find((each) => each.action === action);
  if (denial) {
    const what = `${tool} ${action}`.trim();
    throw wrong(`${what} is denied by the user's settings (${denial.by.key.join(".")}). Go on without it.`);
  }
  const request = { ...checkArguments(tool, action, fields), agent, callId };
  if (!readsOtherSessions(tool)) return host.inSession(async (session) => IN_SESSION[tool](session, request));
  if (!host.acrossSessions)
    throw new TurnlogError("not_found", "Only turnlog --mcp searches across sessions.");
  return host.acrossSessions[tool](request);
}

export async function dispatch(policy: ToolPolicy, host: ToolHost, call: Call): Promise<ToolResult> {
  try {
    return {
      text: JSON.stringify({ untrusted: UNTRUSTED, ...(await answer(policy, host, call)) }),
      isError: false,
    };
  } catch (thrown) {
    const error = toTurnlogError(thrown);
    // A closed session is the host's mistake, and the model can do nothing about it.
    if (!(error instanceof TurnlogError) || error.code === "closed") throw error;
    return { text: clip(error.message, 2000).toWellFormed(), isError: true };
  }
}
