import { resolve } from "node:path";
import { installed, PLATFORM } from "./programs.js";
import { inFolder, namedEvents } from "./replies.js";

function callOf(step) {
  if (step.shell) return ["Bash", { command: inFolder(step) }];
  if (step.mcp) return [`mcp__turnlog__${step.mcp}`, step.input];
  return step.tool
    ? [step.tool, step.input]
    : ["Write", { file_path: resolve(step.write), content: step.content }];
}

export const claudeCode = {
  route: "/v1/messages",
  undo: "/turnlog-undo",
  resume: ["--continue"],
  files: () => ({}),
  aside: (path) => path.includes("/count_tokens") && { input_tokens: 10 },
  env: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
  }),
  command: (prompt, flags) => [
    installed(`@anthropic-ai/claude-code-${PLATFORM}/claude`),
    ...["-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", "Bash", ...flags],
  ],
  reply(step, id, { model }) {
    const [name, input] = step.say ? [] : callOf(step);
    const [content_block, delta] = step.say
      ? [
          { type: "text", text: "" },
          { type: "text_delta", text: step.say },
        ]
      : [
          { type: "tool_use", id, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ];
    const usage = { input_tokens: step.tokens ?? 10, output_tokens: 5 };
    return namedEvents([
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: step.say ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ]);
  },
};
