/** The system prompt and the tools, as a host gives them. */

import { messageOf, TurnlogError } from "../model/errors.js";
import { asObject, isObject, rest } from "../model/json.js";
import { checkedOnUse, type OptionsOf } from "../model/options.js";
import type { Setup } from "../model/step.js";

/** What is left out stays as it was, and null clears it. */
export const SETUP_OPTIONS = {
  /** Text, or Anthropic's text blocks. */
  system: checkedOnUse<string | readonly { text: string }[] | null>(),
  /** Definitions in any provider's shape, or as `{name, description, parameters}`. A schema may be Zod's. */
  tools: checkedOnUse<readonly object[] | null>(),
};
export type SetupOptions = OptionsOf<typeof SETUP_OPTIONS>;

/** Writes a Standard Schema, such as Zod's, or the AI SDK's wrapper of a schema, as the JSON Schema that it stands for. */
function asJsonSchema(key: string, value: unknown): unknown {
  const given = Object(value);
  if (given[Symbol.for("vercel.ai.schema")]) return given.jsonSchema;
  const standard = given["~standard"];
  // What Zod's own converter gives is JSON Schema already, and has this field too.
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
