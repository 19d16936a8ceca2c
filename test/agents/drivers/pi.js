import { installed, newerNode } from "./programs.js";
import { chatReply, inFolder } from "./replies.js";

const driver = (program) => ({
  route: "/v1/chat/completions",
  undo: "/turnlog-undo",
  resume: ["--continue"],
  files: (url) => ({
    ".pi/agent/models.json": JSON.stringify({
      providers: {
        mock: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "dummy", models: [{ id: "m" }] },
      },
    }),
  }),
  env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" }),
  command: (prompt, flags) => [...program(), "--provider", "mock", "--model", "m", "-p", prompt, ...flags],
  reply: chatReply((step) =>
    step.shell
      ? ["bash", { command: inFolder(step) }]
      : ["write", { path: step.write, content: step.content }],
  ),
});

export const pi = driver(() => [
  newerNode(),
  installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js"),
]);

export const oldPi = {
  ...driver(() => [process.execPath, installed("@mariozechner/pi-coding-agent/dist/cli.js")]),
  id: "pi",
};
