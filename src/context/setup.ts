/** Validates the system prompt and the tool definitions that a host configures for a session. */

import { messageOf, TurnlogError } from "../model/errors.js";
import { asObject, isObject, rest } from "../model/json.js";
import { checkedOnUse, type OptionsOf } from "../model/options.js";
import type { Setup } from "../model/step.js";

/** An omitted option keeps its previous value, and null clears it. */
export const SETUP_OPTIONS = {
  /** Text, or Anthropic's text blocks. */
  system: checkedOnUse<string | readonly { text: string }[] | null>(),
  /** Definitions in any provider's shape, or as `{name, description, parameters}`. A schema may be Zod's. */
  tools: checkedOnUse<readonly object[] | null>(),
};
export type SetupOptions = OptionsOf<typeof SETUP_OPTIONS>;

/** A JSON replacer that converts a Standard Schema (such as Zod's) or an AI SDK schema to JSON Schema. */
function asJsonSchema(key: string, value: unknown): unknown {
  const given = Object(value);
  if (given[Symbol.for("vercel.ai.schema")]) return given.jsonSchema;
  const standard = given["~standard"];
  // The output of Zod's own converter also has `~standard`, but is JSON Schema already.
  if (!standard || "$schema" in given) return value;
  if (typeof standard.jsonSchema?.input !== "function")
    throw new TypeError(
      `"${key}" is a ${standard.vendor} schema that cannot give its JSON Schema. Convert it first`,
    );
  return rest(standard.jsonSchema.input({ target: "draft-07" }), "$schema") ?? {};
}

export function checkedSetup(options: SetupOptions, before: Setup): Setup {
  let text: string;
  try {
    text = JSON.stringify(options ?? {}, asJsonSchema);
  } catch (cause) {
    throw new TurnlogError("bad_input", `The setup cannot be written as JSON: ${messageOf(cause)}.`, {
      cause,
    });
  }
  const { system = before.system, tools = before.tools } = JSON.parse(text);
  const isBlock = (block: unknown) => typeof asObject(block).text === "string";
  if (typeof (system ?? "") !== "string" && !(Array.isArray(system) && system.every(isBlock)))
    throw new TurnlogError("bad_usage", '"system" must be a string or a list of text blocks.');
  if (tools && !(Array.isArray(tools) && tools.every(isObject)))
    throw new TurnlogError("bad_usage", '"tools" must be a list of tool definitions.');
  return { system: system ?? undefined, tools: tools || undefined };
}
