import { defineConfig } from "vitest/config";

/** `npm run test:quick` leaves these out: the faults, the random models, and what starts the most processes. */
const SLOW = [
  "test/{docs,e2e,faults,integrations}/**",
  "test/checkpoints/{git,merge,model,working-day}.test.js",
  "test/review/blame-model.test.js",
  "test/{cli/browser,redaction/every-output,config/config,exporters/html,sessions/writers,upkeep/mend}.test.js",
];

export default defineConfig(({ mode }) => ({
  test: {
    include: [process.platform === "win32" ? "test/windows/*.test.js" : "test/**/*.test.js"],
    exclude: [
      "test/agents/**",
      "test/frameworks/**",
      "test/package/**",
      "**/node_modules/**",
      ...(mode === "quick" ? SLOW : []),
    ],
    globalSetup: ["test/support/report-missing.js", "test/support/build.js"],
    testTimeout: 120_000,
    // By default a core is left free, and on two that is half of them.
    maxWorkers: "100%",
  },
}));
