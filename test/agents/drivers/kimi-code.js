import { inEditor, installed, newerNode } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

export const kimiCode = {
  detachesHooks: true,
  /** `kimi -p` may exit before it has run its Stop hook. */
  mayDropStop: true,
  route: "/v1/chat/completions",
  undo: "turnlog-undo",
  resume: ["--continue"],
  /** What the user had before turnlog came, in the file that the hooks go in. */
  settings: {
    ".kimi-code/config.toml": `# Nothing is sent anywhere.
telemetry = false

[[hooks]]
event = "PreToolUse"
command = 'echo called >> "$HOME/own-hook.log"' # the user's own
`,
  },
  files: () => ({}),
  env: (url) => ({
    KIMI_MODEL_NAME: "m",
    KIMI_MODEL_PROVIDER_TYPE: "openai",
    KIMI_MODEL_BASE_URL: `${url}/v1`,
    KIMI_MODEL_API_KEY: "dummy",
    KIMI_MODEL_MAX_CONTEXT_SIZE: "200000",
    KIMI_CODE_NO_AUTO_UPDATE: "1",
  }),
  command(prompt, flags) {
    const kimi = [newerNode(24), installed("@moonshot-ai/kimi-code/dist/main.mjs")];
    if (flags[0] === "editor") return inEditor(prompt, flags.slice(1), [...kimi, "acp"]);
    return [...kimi, ...flags, "-p", prompt];
  },
  reply: chatReply((step) =>
    step.shell
      ? ["Bash", { command: inFolder(step) }]
      : ["Write", { path: step.write, content: step.content }],
  ),
};
