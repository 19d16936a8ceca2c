import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    exclude: ["test/agents/**", "test/package/**", "**/node_modules/**"],
    globalSetup: ["test/support/build.js"],
    testTimeout: 120_000,
    // By default a core is left free, and on two that is half of them.
    maxWorkers: "100%",
  },
});
