/**
 * How to run each agent for a user who has chosen no model, with its usual provider moved to `url`. Each
 * entry replaces parts of the agent's driver.
 */
import { REAL_AGENTS } from "../agents.js";

const json = JSON.stringify;

/** Returns the agent's command without the given flags and their values. */
const withoutFlags =
  (name, ...flags) =>
  (prompt) =>
    REAL_AGENTS[name]
      .command(prompt, [])
      .filter((word, index, words) => !flags.includes(word) && !flags.includes(words[index - 1]));

const withEnv = (name, changes) => (url) => ({ ...REAL_AGENTS[name].env(url), ...changes(url) });

const pi = (name) => ({
  files: (url) => ({
    ".pi/agent/models.json": json({ providers: { anthropic: { baseUrl: url } } }),
  }),
  env: withEnv(name, () => ({ ANTHROPIC_API_KEY: "dummy" })),
  command: withoutFlags(name, "--provider", "--model"),
});

const opencode = {
  files: (url) => ({
    ".config/opencode/opencode.json": json({ provider: { opencode: { options: { baseURL: `${url}/v1` } } } }),
  }),
};

export const UNCONFIGURED = {
  "claude-code": {},
  codex: {
    files: (url) => ({
      ".codex/config.toml": REAL_AGENTS.codex
        .files(url, {})
        [".codex/config.toml"].replace(/^model = .*\n/, ""),
    }),
  },
  gemini: { command: withoutFlags("gemini", "-m") },
  pi: pi("pi"),
  "old pi": pi("old pi"),
  "opencode 1": opencode,
  "opencode 2": opencode,
  qwen: { env: withEnv("qwen", () => ({ OPENAI_MODEL: undefined })) },
  cline: {
    files: (url) => {
      const settings = { provider: "cline", apiKey: "dummy", baseUrl: `${url}/v1` };
      const cline = { settings, updatedAt: "2026-01-01T00:00:00.000Z", tokenSource: "manual" };
      return { ".cline/data/settings/providers.json": json({ version: 1, providers: { cline } }) };
    },
    env: withEnv("cline", () => ({ CLINE_PROVIDER: undefined, CLINE_MODEL: undefined })),
  },
};
