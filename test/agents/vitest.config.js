import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: fileURLToPath(new URL("../..", import.meta.url)),
  test: {
    include: ["test/agents/*.test.js"],
    globalSetup: ["test/support/build.js", "test/agents/install.js"],
    testTimeout: 300_000,
  },
});
