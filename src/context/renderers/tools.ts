/** Converts recorded tool definitions to a provider's shape. Those already in that shape keep it. */
import { asArray, asObject, asString, isObject, type JsonObject } from "../../model/json.js";
import type { Target } from "../../model/message.js";
import { asOneObject, withLowerCaseTypes } from "./schemas.js";

type Provider = Exclude<Target, "ai-sdk">;

/** Matches the types of the tools that Anthropic defines. Most end in a date. */
const ANTHROPIC_TYPE = /_\d{8}$|_toolset$|^tool_search_tool_/;

/** Detects the provider of a tool definition. Undefined for plain `{name, description, parameters}`. */
function shapeOf(tool: JsonObject): Provider | undefined {
  if (isObject(tool.function) || isObject(tool.custom)) return "openai-chat";
  if (tool.input_schema || ANTHROPIC_TYPE.test(String(tool.type))) return "anthropic";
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
    const schema = asOneObject(asObject(withLowerCaseTypes(given ?? { properties: {} })));
    return [{ name, description: asString(description), schema: { type: "object", ...schema } }];
  });
}

/** Returns a definition in its own provider's shape, with each function's input described as one object. */
function withObjectInput(tool: JsonObject): JsonObject {
  const changed = { ...tool };
  for (const field of ["input_schema", "parameters", "parametersJsonSchema"])
    if (isObject(tool[field])) changed[field] = asOneObject(tool[field]);
  if (isObject(tool.function)) changed.function = withObjectInput(tool.function);
  for (const field of ["functionDeclarations", "tools"])
    if (Array.isArray(tool[field]))
      changed[field] = tool[field].map((each) => withObjectInput(asObject(each)));
  return changed;
}

export function toolsFor(provider: Provider, tools: JsonObject[] = []): JsonObject[] | undefined {
  const declarations: JsonObject[] = [];
  const written = tools.flatMap((tool): JsonObject[] => {
    if (shapeOf(tool) === provider) return [withObjectInput(tool)];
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
