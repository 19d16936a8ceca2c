import { expect, test } from "vitest";
import { z } from "zod";
import { sandbox } from "../support/sandbox.js";

/** Configures `tools`, and returns the definitions that each provider is sent. */
async function sent(tools) {
  const session = await (await sandbox().open()).session("s");
  await session.append({ role: "user", content: "hi" });
  await session.configure({ tools });
  const request = async (to) => (await session.project({ to })).request;
  return {
    anthropic: (await request("anthropic")).tools,
    chat: (await request("openai-chat")).tools,
    responses: (await request("openai-responses")).tools,
    gemini: (await request("gemini")).config?.tools,
  };
}

/** Returns the schema that a tool is sent with, which must be the same for every provider. */
async function schemaSent(tool) {
  const { anthropic, chat, responses, gemini } = await sent([tool]);
  const schema = anthropic[0].input_schema;
  expect(chat[0].function.parameters).toEqual(schema);
  expect(responses[0].parameters).toEqual(schema);
  expect(gemini[0].functionDeclarations[0].parametersJsonSchema ?? schema).toEqual(schema);
  return schema;
}

test("a tool that a provider runs itself goes to that provider alone", async () => {
  const anthropic = [
    { type: "mcp_toolset", mcp_server_name: "docs" },
    { type: "tool_search_tool_regex", name: "tool_search_tool_regex" },
    { type: "tool_search_tool_bm25", name: "tool_search_tool_bm25" },
    { type: "web_search_20260318", name: "web_search" },
  ];
  const responses = ["tool_search", "mcp", "web_search_2025_08_26", "shell"].map((type) => ({ type }));
  const gemini = [{ googleSearch: {} }];
  expect(await sent([...anthropic, ...responses, ...gemini])).toEqual({ anthropic, responses, gemini });
});

const move = z.object({ action: z.literal("move"), path: z.string(), to: z.string() });
const remove = z.object({ action: z.literal("remove"), path: z.string(), force: z.boolean().optional() });
const MERGED = {
  type: "object",
  description: 'Give one of: {action: "move", path, to} or {action: "remove", path, force?}.',
  properties: {
    action: { anyOf: ["move", "remove"].map((name) => ({ type: "string", const: name })) },
    path: { type: "string" },
    to: { type: "string" },
    force: { type: "boolean" },
  },
  required: ["action", "path"],
};

test.each([
  ["a union", { name: "f", parameters: z.union([move, remove]) }],
  ["a discriminated union", { name: "f", inputSchema: z.discriminatedUnion("action", [move, remove]) }],
  ["a nullable union", { name: "f", parameters: z.union([move, remove]).nullable() }],
  ["a union in Anthropic's shape", { name: "f", input_schema: move.or(remove) }],
  ["a union in Chat's shape", { type: "function", function: { name: "f", parameters: move.or(remove) } }],
  ["a union in Responses' shape", { type: "function", name: "f", parameters: move.or(remove) }],
  [
    "a union in Gemini's shape",
    { functionDeclarations: [{ name: "f", parametersJsonSchema: move.or(remove) }] },
  ],
])("%s is sent as one object", async (_, tool) => {
  expect(await schemaSent(tool)).toEqual(MERGED);
});

test("an intersection and references at the top are sent as one object, which keeps the definitions", async () => {
  const $defs = {
    node: { type: "object", properties: { next: { $ref: "#/$defs/node" } }, required: ["next"] },
  };
  const allOf = [{ $ref: "#/$defs/node" }, { properties: { id: { type: "number" } }, required: ["id"] }];
  expect(await schemaSent({ name: "f", parameters: { $defs, allOf } })).toEqual({
    $defs,
    type: "object",
    properties: { next: { $ref: "#/$defs/node" }, id: { type: "number" } },
    required: ["next", "id"],
  });
  const circular = { $ref: "#/$defs/a", $defs: { a: { $ref: "#/$defs/a" } } };
  expect(await schemaSent({ name: "f", parameters: circular })).toMatchObject({ properties: {} });
});

test("only the names of types are lowered, and never data that has a field called type", async () => {
  const data = { type: "LIMIT" };
  const schemaWith = (object, array, string) => ({
    type: object,
    properties: {
      order: { type: object, default: data, const: data, enum: [data], examples: [data], "x-own": data },
      type: { type: string, enum: ["LIMIT"] },
      default: { type: array, items: { anyOf: [{ type: string }] } },
    },
  });
  const declaration = { name: "f", parameters: schemaWith("OBJECT", "ARRAY", "STRING") };
  const lowered = schemaWith("object", "array", "string");
  expect(await schemaSent({ functionDeclarations: [declaration] })).toEqual(lowered);
  expect(await schemaSent({ name: "f", parameters: lowered })).toEqual(lowered);
});
