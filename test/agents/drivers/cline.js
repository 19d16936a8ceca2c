import { resolve } from "node:path";
import { inEditor, installed, PLATFORM } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

const CLINE = installed(`@cline/cli-${PLATFORM}/bin/cline`);

/** Cline resumes a session only in a terminal or an editor. The flags `editor SESSION ANSWER` play an editor. */
export const cline = {
  detachesHooks: true,
  route: "/v1/chat/completions",
  files: (url) => ({
    ".cline/data/settings/providers.json": JSON.stringify({
      version: 1,
      lastUsedProvider: "openai-compatible",
      providers: {
        "openai-compatible": {
          settings: { provider: "openai-compatible", apiKey: "dummy", model: "m", baseUrl: `${url}/v1` },
          updatedAt: "2026-01-01T00:00:00.000Z",
          tokenSource: "manual",
        },
      },
    }),
  }),
  env: () => ({
    CLINE_NO_AUTO_UPDATE: "1",
    CLINE_SESSION_BACKEND_MODE: "local",
    CLINE_PROVIDER: "openai-compatible",
    CLINE_MODEL: "m",
    CLINE_API_KEY: "dummy",
  }),
  command: (prompt, flags) =>
    flags[0] === "editor"
      ? inEditor(prompt, flags.slice(1), [CLINE, "--acp"])
      : [CLINE, ...(flags.length > 0 ? flags : ["--act"]), prompt],
  reply: chatReply((step) =>
    step.shell
      ? ["run_commands", { commands: [inFolder(step)] }]
      : ["editor", { path: resolve(step.write), new_text: step.content }],
  ),
};
