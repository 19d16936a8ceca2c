import { resolve } from "node:path";
import { installed, PLATFORM } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

/** opencode puts quotes around an argument that has a space in it. */
const words = (prompt) => prompt.split(" ");

const common = {
  id: "opencode",
  route: "/v1/chat/completions",
  undo: "/turnlog-undo",
  resume: ["--continue"],
  files: (url) => ({
    ".config/opencode/opencode.json": JSON.stringify({
      model: "mock/m",
      provider: {
        mock: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: "dummy" },
          models: { m: { limit: { context: 200_000, output: 8000 } } },
        },
      },
    }),
  }),
  env: () => ({
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    npm_config_offline: "true",
    PWD: process.cwd(),
  }),
};

export const opencode1 = {
  ...common,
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
  ...common,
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
