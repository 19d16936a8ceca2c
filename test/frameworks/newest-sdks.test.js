// The tests of OpenAI's and Google's SDKs again, on the versions that need Node 22.
import { VERSION } from "openai/version";
import { expect, test } from "vitest";
import "../integrations/sdks.test.js";
import "../projection/clients.test.js";
import { typeErrors } from "../support/types.js";

test("this is version 7 of OpenAI's client", () => expect(VERSION).toMatch(/^7\./));

test("the types fit the newest SDKs", () => {
  const newest =
    "@anthropic-ai/claude-agent-sdk @google/genai @langchain/core @langchain/langgraph @langchain/langgraph-checkpoint @openai/agents ai openai zod";
  const packages = Object.fromEntries(newest.split(" ").map((name) => [name, "test/frameworks"]));
  const files = [
    "test/projection/requests.types.ts",
    "test/api/library.types.ts",
    "test/frameworks/stores.types.ts",
  ];
  expect(typeErrors(files, { ...packages, "@anthropic-ai/sdk": "." })).toBe("");
});
