import { installed, PLATFORM } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

export const goose = {
  route: "/v1/chat/completions",
  resume: ["--resume"],
  files: () => ({}),
  env: (url) => ({
    GOOSE_PROVIDER: "openai",
    GOOSE_MODEL: "m",
    GOOSE_MODE: "auto",
    GOOSE_DISABLE_KEYRING: "1",
    GOOSE_TELEMETRY_OFF: "1",
    OPENAI_HOST: url,
    OPENAI_API_KEY: "dummy",
  }),
  command: (prompt, flags) => [
    installed(`@aaif/goose-binary-${PLATFORM}/bin/goose`),
    "run",
    ...flags,
    "--text",
    prompt,
  ],
  reply: chatReply((step) =>
    step.shell
      ? ["shell", { command: inFolder(step) }]
      : ["write", { path: step.write, content: step.content }],
  ),
};
