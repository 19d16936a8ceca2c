/**
 * How to run each real agent with no account and no network, and how its provider's API says "call this
 * tool". A step is `{ write, content }`, `{ shell, workdir }`, `{ tool, input }`, `{ mcp, input }`
 * for a tool of the server named turnlog, or `{ say }`. With `tokens`, it reports a prompt of that size.
 */
import { fileURLToPath } from "node:url";

const bin = (name) => fileURLToPath(new URL(`node_modules/.bin/${name}`, import.meta.url));
const data = (value) => `data: ${JSON.stringify(value)}\n\n`;

export const SUMMARY = "A log was read. Its details are forgotten.";

const CODEX_FEATURES_OFF = [
  "plugins",
  "remote_plugin",
  "apps",
  "daemon_auto_start",
  "daemon_updates",
  "in_app_updates",
  "api_key_model_discovery",
  "unbounded_connection_retries",
];

function codexItem(step, call_id) {
  if (step.say) {
    return {
      type: "message",
      role: "assistant",
      id: call_id,
      content: [{ type: "output_text", text: step.say }],
    };
  }
  if (step.shell) {
    const args = JSON.stringify({ cmd: step.shell, workdir: step.workdir, login: false });
    return { type: "function_call", name: "exec_command", call_id, arguments: args };
  }
  if (step.mcp) {
    const args = JSON.stringify(step.input);
    return { type: "function_call", namespace: "mcp__turnlog", name: step.mcp, call_id, arguments: args };
  }
  const added = step.content?.replace(/^(?=.)/gm, "+");
  const input = step.input ?? `*** Begin Patch\n*** Add File: ${step.write}\n${added}*** End Patch\n`;
  return { type: "custom_tool_call", name: step.tool ?? "apply_patch", call_id, input };
}

const codex = {
  route: "/v1/responses",
  undo: "turnlog-undo",
  resume: ["resume", "--last"],
  files: (url, { CODEX_TABLES = "" }) => ({
    ".codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
# Its sandbox puts a .git in each writable folder while a command runs, and /tmp is shared with other tests.
sandbox_workspace_write.exclude_slash_tmp = true
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none" }
model_providers.mock = { name = "mock", base_url = "${url}/v1", env_key = "MOCK_KEY", wire_api = "responses" }
[features]
${CODEX_FEATURES_OFF.map((name) => `${name} = false`).join("\n")}
${CODEX_TABLES}`,
  }),
  env: () => ({ MOCK_KEY: "dummy" }),
  // A person trusts the hooks in /hooks. The long flag is what Codex offers automation in place of that.
  command: (prompt, flags) => [
    bin("codex"),
    ...[
      "exec",
      "--skip-git-repo-check",
      "-s",
      "workspace-write",
      "--dangerously-bypass-hook-trust",
      ...flags,
      prompt,
    ],
  ],
  reply: (step, id) =>
    [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: codexItem(step, id) },
      {
        type: "response.completed",
        response: {
          id,
          usage: { input_tokens: step.tokens ?? 10, output_tokens: 5, total_tokens: (step.tokens ?? 10) + 5 },
        },
      },
    ]
      .map((event) => `event: ${event.type}\n${data(event)}`)
      .join(""),
};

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

const gemini = {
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
    bin("gemini"),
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

function piChoice(step, id) {
  if (step.say) return { delta: { role: "assistant", content: step.say }, finish_reason: "stop" };
  const [name, input] = step.shell
    ? ["bash", { command: step.workdir ? `cd ${step.workdir} && ${step.shell}` : step.shell }]
    : [step.tool ?? "write", step.input ?? { path: step.write, content: step.content }];
  const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
  return { delta: { role: "assistant", tool_calls: [call] }, finish_reason: "tool_calls" };
}

const pi = {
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
  command: (prompt, flags) => [bin("pi"), "--provider", "mock", "--model", "m", "-p", prompt, ...flags],
  reply(step, id) {
    const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
    return `${data({ id, choices: [{ index: 0, ...piChoice(step, id) }], usage })}data: [DONE]\n\n`;
  },
};

export const REAL_AGENTS = { codex, gemini, pi };
