/** Every agent that turnlog knows. To add one, give it a folder here and a line in the list. */
import { TurnlogError } from "../model/errors.js";
import type { Agent } from "./agent.js";
import { anthropicMessages } from "./anthropic-messages/agent.js";
import { atif } from "./atif/agent.js";
import { claudeCode } from "./claude-code/agent.js";
import { codex } from "./codex/agent.js";
import { gemini } from "./gemini/agent.js";
import type { HookContract } from "./hook-contract.js";
import { miniSweAgent } from "./mini-swe-agent/agent.js";
import { nullray } from "./nullray/agent.js";
import { openaiChat } from "./openai-chat/agent.js";
import { opencode } from "./opencode/agent.js";
import { openhands } from "./openhands/agent.js";
import { pi } from "./pi/agent.js";
import type { Reader } from "./reader.js";
import { sweAgent } from "./swe-agent/agent.js";

/** Of readers that know a file equally well, the first takes it, so the formats with the least to tell them by come last. */
const REGISTRY = [
  claudeCode,
  codex,
  gemini,
  pi,
  opencode,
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

export const loadReaders = (): Promise<Reader[]> =>
  Promise.all(AGENTS.map(async (agent) => (await agent.reader()).reader));

/** The id of an agent that turnlog can be hooked into. */
export type HookedAgent = Extract<(typeof REGISTRY)[number], { hooks: unknown }>["id"];

export const HOOKED_AGENTS = AGENTS.flatMap(({ id, hooks }) => (hooks ? [id as HookedAgent] : []));

export async function loadHooks(id: HookedAgent): Promise<HookContract> {
  const load = agentById(id)?.hooks;
  if (!load) throw new TurnlogError("bad_usage", `"agent" must be one of ${HOOKED_AGENTS.join(", ")}.`);
  return (await load()).hooks;
}
