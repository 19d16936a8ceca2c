import { anthropicMessages } from "./anthropic-messages.js";
import { atif } from "./atif.js";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import { gemini } from "./gemini.js";
import type { Importer } from "./importer.js";
import { miniSweAgent } from "./mini-swe-agent.js";
import { nullray } from "./nullray.js";
import { openaiChat } from "./openai-chat.js";
import { opencode } from "./opencode.js";
import { openhands } from "./openhands.js";
import { pi } from "./pi.js";
import { sweAgent } from "./swe-agent.js";

/** The first that knows a file takes it, so the formats with the least to tell them by come last. */
export const IMPORTERS: readonly Importer[] = [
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
];
