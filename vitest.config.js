import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    exclude: ["test/agents/**", "**/node_modules/**"],
    globalSetup: ["test/support/build.js"],
    testTimeout: 60_000,
  },
});
