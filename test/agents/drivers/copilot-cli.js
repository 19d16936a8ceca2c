import { installed, PLATFORM } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

export const copilotCli = {
  route: "/v1/chat/completions",
  undo: "turnlog-undo",
  files: () => ({}),
  env: (url) => ({
    COPILOT_OFFLINE: "true",
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_PROVIDER_API_KEY: "dummy",
    COPILOT_MODEL: "m",
    COPILOT_AUTO_UPDATE: "false",
  }),
  command: (prompt, flags) => [
    installed(`@github/copilot-${PLATFORM}/copilot`),
    "--allow-all-tools",
    "-p",
    prompt,
    ...flags,
  ],
  reply: chatReply((step) =>
    step.shell
      ? ["bash", { command: inFolder(step), description: "A step" }]
      : ["create", { path: `${process.cwd()}/${step.write}`, file_text: step.content }],
  ),
};
