/** Every agent that turnlog knows. To add one, give it a folder here and a line in the list. */
import { TurnlogError } from "../model/errors.js";
import type { Agent } from "./agent.js";
import { amp } from "./amp/agent.js";
import { anthropicMessages } from "./anthropic-messages/agent.js";
import { antigravity } from "./antigravity/agent.js";
import { atif } from "./atif/agent.js";
import { claudeCode } from "./claude-code/agent.js";
import { cline } from "./cline/agent.js";
import { codex } from "./codex/agent.js";
import { copilotCli } from "./copilot-cli/agent.js";
import { cursor } from "./cursor/agent.js";
import { droid } from "./droid/agent.js";
import { gemini } from "./gemini/agent.js";
import { goose } from "./goose/agent.js";
import type { HookContract } from "./hook-contract.js";
import { kilo } from "./kilo/agent.js";
import { kimiCode } from "./kimi-code/agent.js";
import { miniSweAgent } from "./mini-swe-agent/agent.js";
import { nullray } from "./nullray/agent.js";
import { openaiChat } from "./openai-chat/agent.js";
import { openclaw } from "./openclaw/agent.js";
import { opencode } from "./opencode/agent.js";
import { openhands } from "./openhands/agent.js";
import { pi } from "./pi/agent.js";
import { qwen } from "./qwen/agent.js";
import type { Reader } from "./reader.js";
import { roo } from "./roo/agent.js";
import { sweAgent } from "./swe-agent/agent.js";
import { vscodeChat } from "./vscode-chat/agent.js";

/** Order is the last tie-break between readers of a file, so the least distinctive formats come last. */
const REGISTRY = [
  claudeCode,
  codex,
  gemini,
  pi,
  opencode,
  kilo,
  qwen,
  copilotCli,
  cursor,
  vscodeChat,
  cline,
  roo,
  goose,
  kimiCode,
  droid,
  openclaw,
  amp,
  antigravity,
  nullray,
  atif,
  openhands,
  sweAgent,
  miniSweAgent,
  anthropicMessages,
  openaiChat,
] as const;

export const AGENTS: readonly Agent[] = REGISTRY;

export const agentById = (id: string): Agent | undefined => AGENTS.find((agent) => agent.id === id);

/** Loads the readers of the agents in `ids`, or of all agents. */
export const loadReaders = (ids?: readonly string[]): Promise<Reader[]> =>
  Promise.all(
    AGENTS.filter(({ id }) => ids?.includes(id) ?? true).map(async (agent) => (await agent.reader()).reader),
  );

/** The ids of the agents that turnlog can write a session for. */
export const RESUMABLE_AGENTS = AGENTS.flatMap(({ id, writer }) => (writer ? [id] : []));

/** The id of an agent in which turnlog can install hooks. */
export type HookedAgent = Extract<(typeof REGISTRY)[number], { hooks: unknown }>["id"];

export const HOOKED_AGENTS = AGENTS.flatMap(({ id, hooks }) => (hooks ? [id as HookedAgent] : []));

export async function loadHooks(id: HookedAgent): Promise<HookContract> {
  const load = agentById(id)?.hooks;
  if (!load) throw new TurnlogError("bad_usage", `"agent" must be one of ${HOOKED_AGENTS.join(", ")}.`);
  return (await load()).hooks;
}
