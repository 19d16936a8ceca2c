import type { Discovery } from "./discovery.js";
import type { HookContract } from "./hook-contract.js";
import type { Reader } from "./reader.js";
import type { Writer } from "./writer.js";

export interface Agent {
  /** The `source` of this agent's sessions. Imported session ids derive from it, so it must never change. */
  id: string;
  name: string;
  reader(): Promise<{ reader: Reader }>;
  /** Where a sync looks for the agent's transcripts. Without it, they are only imported by path. */
  history?: Discovery;
  /** Loads the hook contract, if turnlog can install hooks in the agent. */
  hooks?(): Promise<{ hooks: HookContract }>;
  /** Loads the writer, if turnlog can write a session back into the agent. */
  writer?(): Promise<{ writer: Writer }>;
  /** The command that resumes a session when followed by the session's id. */
  resume?: string;
  /** Matches the source files whose sessions the `resume` command can open. Defaults to all. */
  resumable?: RegExp;
  /** Set if some of the agent's transcripts record tool calls but never their results. */
  omitsResults?: true;
  /** The prefix of the name that the agent's MCP client reports. */
  mcpClient?: string;
}
