import { installed, newerNode } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

export const qwen = {
  route: "/v1/chat/completions",
  undo: "/turnlog-undo",
  /** What the user had before turnlog came, in the file that the hooks go in. */
  settings: {
    ".qwen/settings.json": JSON.stringify({
      security: { auth: { selectedType: "openai" } },
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      memory: { enableManagedAutoMemory: false },
    }),
  },
  files: () => ({}),
  env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: "m" }),
  command: (prompt, flags) => [
    newerNode(),
    installed("@qwen-code/qwen-code/cli.js"),
    "--approval-mode",
    "yolo",
    "-p",
    prompt,
    ...flags,
  ],
  reply: chatReply((step) =>
    step.shell
      ? ["run_shell_command", { command: inFolder(step), is_background: false }]
      : ["write_file", { file_path: `${process.cwd()}/${step.write}`, content: step.content }],
  ),
};
