import { fileURLToPath } from "node:url";
import { installed } from "./programs.js";
import { namedEvents } from "./replies.js";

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

const APP_SERVER_CLIENT = fileURLToPath(new URL("codex-app-server.js", import.meta.url));
// A person trusts the hooks in /hooks. The long flag is what Codex offers automation in place of that.
const EXEC = ["exec", "--skip-git-repo-check", "-s", "workspace-write", "--dangerously-bypass-hook-trust"];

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
  if (step.call) {
    const args = JSON.stringify(step.input);
    return { type: "function_call", namespace: step.namespace, name: step.call, call_id, arguments: args };
  }
  const added = step.content?.replace(/^(?=.)/gm, "+");
  const input = step.input ?? `*** Begin Patch\n*** Add File: ${step.write}\n${added}*** End Patch\n`;
  return { type: "custom_tool_call", name: step.tool ?? "apply_patch", call_id, input };
}

export const codex = {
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
  command: (prompt, flags) =>
    flags[0] === "app-server"
      ? [process.execPath, APP_SERVER_CLIENT, prompt]
      : [process.execPath, installed("@openai/codex/bin/codex.js"), ...EXEC, ...flags, prompt],
  reply: (step, id) =>
    namedEvents([
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: codexItem(step, id) },
      {
        type: "response.completed",
        response: {
          id,
          usage: { input_tokens: step.tokens ?? 10, output_tokens: 5, total_tokens: (step.tokens ?? 10) + 5 },
        },
      },
    ]),
};
