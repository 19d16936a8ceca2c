import { installed } from "./programs.js";
import { data, SUMMARY } from "./replies.js";

function geminiPart(step) {
  if (step.say) return { text: step.say };
  if (step.shell)
    return {
      functionCall: { name: "run_shell_command", args: { command: step.shell, dir_path: step.workdir } },
    };
  if (step.mcp) return { functionCall: { name: `mcp_turnlog_${step.mcp}`, args: step.input } };
  const args = step.input ?? { file_path: step.write, content: step.content };
  return { functionCall: { name: step.tool ?? "write_file", args } };
}

export const gemini = {
  route: "/v1beta/models/gemini-2.5-pro:streamGenerateContent",
  undo: "/turnlog-undo",
  resume: ["--resume", "latest"],
  /** What the user had before turnlog came, in the file that the hooks go in. */
  settings: {
    ".gemini/settings.json": `{
  // No account, and nothing sent anywhere.
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "privacy": { "usageStatisticsEnabled": false },
  "telemetry": { "enabled": false },
  "tools": { "useRipgrep": false }
}
`,
  },
  files: () => ({}),
  /** It asks for a summary of its history apart from the conversation. */
  aside: (path) =>
    path.endsWith(":generateContent") && {
      candidates: [
        {
          content: { role: "model", parts: [{ text: `<state_snapshot>${SUMMARY}</state_snapshot>` }] },
          finishReason: "STOP",
        },
      ],
    },
  env: (url) => ({
    GEMINI_API_KEY: "dummy",
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
  }),
  command: (prompt, flags) => [
    process.execPath,
    installed("@google/gemini-cli/bundle/gemini.js"),
    "-m",
    "gemini-2.5-pro",
    "--approval-mode",
    "yolo",
    "-p",
    prompt,
    ...flags,
  ],
  reply: (step) =>
    data({
      candidates: [{ content: { role: "model", parts: [geminiPart(step)] }, finishReason: "STOP" }],
      usageMetadata: {
        promptTokenCount: step.tokens ?? 10,
        candidatesTokenCount: 5,
        totalTokenCount: (step.tokens ?? 10) + 5,
      },
    }),
};
