import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: fileURLToPath(new URL(".", import.meta.url)),
  // turnlog's source and the shared tests get this folder's copy of each, as in an application that installed it.
  resolve: {
    dedupe: [
      "ai",
      "vitest",
      "openai",
      "@openai/agents",
      "@google/genai",
      "@anthropic-ai/claude-agent-sdk",
      "@langchain/core",
      "@langchain/langgraph-checkpoint",
    ],
  },
  test: { include: ["*.test.js"], globals: true, testTimeout: 120_000 },
});
