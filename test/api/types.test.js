import { expect, it } from "vitest";
import { typeErrors } from "../support/types.js";

it("has types that fit the official SDKs, and refuse what cannot be right", () => {
  const sdks = ["@anthropic-ai/sdk", "@google/genai", "@openai/agents", "ai", "openai", "zod"];
  const files = ["test/projection/requests.types.ts", "test/api/library.types.ts"];
  expect(typeErrors(files, Object.fromEntries(sdks.map((name) => [name, "."])))).toBe("");
});

it("has types that compile where no SDK is installed, and whose options all take undefined", () => {
  expect(typeErrors(["test/api/options.types.ts"], {})).toBe("");
});
