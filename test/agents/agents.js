/**
 * How to run each real agent with no account and no network, and how its provider's API says "call this
 * tool". A step is `{ write, content }`, `{ shell, workdir }`, `{ tool, input }`, `{ mcp, input }`
 * for a tool of the server named turnlog, or `{ say }`. With `tokens`, it reports a prompt of that size,
 * of which `cached` tokens were cached. The model then says "All done.", unless the step `isLast`.
 * A driver's `id` is turnlog's for the agent, where that is not its name here.
 */
import { claudeCode } from "./drivers/claude-code.js";
import { cline } from "./drivers/cline.js";
import { codex } from "./drivers/codex.js";
import { copilotCli } from "./drivers/copilot-cli.js";
import { gemini } from "./drivers/gemini.js";
import { goose } from "./drivers/goose.js";
import { kimiCode } from "./drivers/kimi-code.js";
import { kilo, opencode1, opencode2 } from "./drivers/opencode.js";
import { oldPi, pi } from "./drivers/pi.js";
import { qwen } from "./drivers/qwen.js";

export const REAL_AGENTS = {
  "claude-code": claudeCode,
  codex,
  gemini,
  pi,
  "old pi": oldPi,
  "opencode 1": opencode1,
  "opencode 2": opencode2,
  qwen,
  "copilot-cli": copilotCli,
  cline,
  "kimi-code": kimiCode,
  kilo,
  goose,
};
