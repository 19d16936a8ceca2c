import type { Format } from "../model/records.js";
import type { Rates } from "../model/usage.js";

export type Env = Readonly<Record<string, string | undefined>>;

export interface PermissionRule {
  tool: string;
  action?: string;
  agent?: string;
  effect: "allow" | "deny";
}

export interface Settings {
  format: Format;
  /** False disables both moving long tool output to blobs and trimming the history sent to the model. */
  lid: boolean;
  usage: boolean;
  /** Whether the token usage of ephemeral sessions is recorded. */
  usagePersist: boolean;
  /** Prices keyed by model name, or by a name prefix followed by `*`. */
  prices: Record<string, Rates>;
  artifacts: { chars: number; byTool: Record<string, number> };
  projection: { turns: number; toolStubs: number; budget?: number };
  compaction: { budget?: number; command?: string; recall?: boolean };
  pack: { afterDays?: number };
  remote: {
    url?: string;
    endpoint?: string;
    encrypt?: boolean;
    ignoredFiles?: boolean;
    recipients?: string[];
    identityFile?: string;
    auto?: boolean;
    machine?: string;
    timeoutSeconds?: number;
  };
  redact: { patterns: string[] };
  /** Whether to offer the history and notes tools. In a config file, one boolean sets both. */
  continuity: { history: boolean; notes: boolean };
  tools: Record<string, boolean>;
  agents: Record<string, { tools?: string[] }>;
  permission: { mode: "default" | "allow_all"; rules: PermissionRule[] };
  mcp: { searchSessions: boolean };
  /** Whether hooks give an agent earlier fixes, sessions and experiences. */
  recall: boolean;
}

export const DEFAULTS: Settings = {
  format: "msgpack",
  lid: true,
  usage: true,
  usagePersist: false,
  prices: {},
  artifacts: { chars: 3000, byTool: {} },
  projection: { turns: 6, toolStubs: 8 },
  compaction: {},
  pack: {},
  remote: {},
  redact: { patterns: [] },
  continuity: { history: false, notes: false },
  tools: {},
  agents: {},
  permission: { mode: "default", rules: [] },
  mcp: { searchSessions: false },
  recall: false,
};
