import { resolve } from "node:path";
import { installed, PLATFORM } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

const TURNED_OFF = ["MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];

/** opencode puts quotes around an argument that has a space in it. */
const words = (prompt) => prompt.split(" ");

/** Kilo CLI is built on opencode 1, and has the same settings under its own name. */
const common = (id) => ({
  id,
  route: "/v1/chat/completions",
  undo: "/turnlog-undo",
  resume: ["--continue"],
  files: (url) => ({
    [`.config/${id}/${id}.json`]: JSON.stringify({
      model: "mock/m",
      provider: {
        mock: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: "dummy" },
          models: { m: { limit: { context: 200_000, output: 8000 }, cost: { input: 1000, output: 2000 } } },
        },
      },
    }),
  }),
  env: () => ({
    ...Object.fromEntries(TURNED_OFF.map((feature) => [`${id.toUpperCase()}_DISABLE_${feature}`, "1"])),
    npm_config_offline: "true",
    PWD: process.cwd(),
  }),
});

export const opencode1 = {
  ...common("opencode"),
  command: (prompt, flags) => [
    installed(`opencode-${PLATFORM}/bin/opencode`),
    "run",
    ...flags,
    ...words(prompt),
  ],
  reply: chatReply((step) =>
    step.shell
      ? ["bash", { command: inFolder(step), description: "Run it" }]
      : ["write", { filePath: resolve(step.write), content: step.content }],
  ),
};

export const opencode2 = {
  ...common("opencode"),
  command: (prompt, flags) => [
    installed(`@opencode/cli-${PLATFORM}/bin/opencode`),
    "run",
    "--standalone",
    "--auto",
    ...flags,
    ...words(prompt),
  ],
  reply: chatReply((step) =>
    step.shell
      ? ["shell", { command: inFolder(step) }]
      : ["write", { path: step.write, content: step.content }],
  ),
};

export const kilo = {
  ...common("kilo"),
  env: () => ({ ...common("kilo").env(), KILO_NO_DAEMON: "1", KILO_TELEMETRY_LEVEL: "off" }),
  command: (prompt, flags) => [
    installed(`@kilocode/cli-${PLATFORM}/bin/kilo`),
    "run",
    "--auto",
    ...flags,
    ...words(prompt),
  ],
  reply: opencode1.reply,
};
