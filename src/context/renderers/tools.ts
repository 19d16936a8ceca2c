/** Converts recorded tool definitions to a provider's shape. Those already in that shape are unchanged. */
import { asArray, asObject, asString, isObject, type JsonObject, mapStrings } from "../../model/json.js";
import type { Target } from "../../model/message.js";

type Provider = Exclude<Target, "ai-sdk">;

/** Detects the provider of a tool definition. Undefined for plain `{name, description, parameters}`. */
function shapeOf(tool: JsonObject): Provider | undefined {
  if (isObject(tool.function) || isObject(tool.custom)) return "openai-chat";
  if (tool.input_schema || /_\d{8}$/.test(String(tool.type))) return "anthropic";
  if (tool.type !== undefined) return "openai-responses";
  return tool.name === undefined ? "gemini" : undefined;
}

/** Lists the functions that a definition declares. A tool that the provider runs itself declares none. */
function functionsIn(tool: JsonObject): { name: string; description?: string; schema: JsonObject }[] {
  if (tool.type !== undefined && tool.type !== "function" && !tool.input_schema) return [];
  const declared = tool.functionDeclarations ? asArray(tool.functionDeclarations) : [tool.function ?? tool];
  return declared.map(asObject).flatMap(({ name, description, ...schemas }) => {
    if (typeof name !== "string") return [];
    const given =
      schemas.input_schema ?? schemas.inputSchema ?? schemas.parametersJsonSchema ?? schemas.parameters;
    // Gemini's own schemas write their types in capitals.
    const schema = mapStrings(given ?? { properties: {} }, (text, key) =>
      key === "type" ? text.toLowerCase() : text,
    );
    return [{ name, description: asString(description), schema: { type: "object", ...asObject(schema) } }];
  });
}

export function toolsFor(provider: Provider, tools: JsonObject[] = []): JsonObject[] | undefined {
  const declarations: JsonObject[] = [];
  const written = tools.flatMap((tool): JsonObject[] => {
    if (shapeOf(tool) === provider) return [tool];
    return functionsIn(tool).flatMap(({ schema, ...named }): JsonObject[] => {
      if (provider === "anthropic") return [{ ...named, input_schema: schema }];
      if (provider === "openai-chat")
        return [{ type: "function", function: { ...named, parameters: schema } }];
      if (provider === "openai-responses")
        return [{ type: "function", ...named, parameters: schema, strict: false }];
      declarations.push({ ...named, parametersJsonSchema: schema });
      return [];
    });
  });
  if (declarations.length > 0) written.push({ functionDeclarations: declarations });
  return written.length > 0 ? written : undefined;
}
