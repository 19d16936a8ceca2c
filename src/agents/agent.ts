import type { Discovery } from "./discovery.js";
import type { HookContract } from "./hook-contract.js";
import type { Reader } from "./reader.js";
import type { Writer } from "./writer.js";

export interface Agent {
  /** A session's `source`. It is part of the ids of imported sessions, so it never changes. */
  id: string;
  /** As people say it. */
  name: string;
  reader(): Promise<{ reader: Reader }>;
  /** Only for an agent that a sync looks for. */
  history?: Discovery;
  /** Only for an agent that turnlog can be hooked into. */
  hooks?(): Promise<{ hooks: HookContract }>;
  /** Only for an agent that a session can be given back to. */
  writer?(): Promise<{ writer: Writer }>;
  /** The command that resumes a session, given its id. */
  resume?: string;
  /** The files whose sessions that command knows, if not all. */
  resumable?: RegExp;
  /** Some of its transcripts have calls, and never their results. */
  omitsResults?: true;
  /** How the name of its MCP client begins. */
  mcpClient?: string;
}
