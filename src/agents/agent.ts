/**
 * What turnlog knows of one agent or transcript format. Every command may load these descriptions, so they
 * are small, and the reader and the hook contract are imported only when they are needed.
 */

import type { Env } from "../config/settings.js";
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

/** A folder of the agent's, by the variables that it honours itself. An empty variable is an unset one. */
export type Folder = (env: Env, userHome: string) => string;

/** Where an agent keeps its history. */
export interface Discovery {
  /** Folders to look through, or files. `platform` is this machine's unless given. */
  places(env: Env, userHome: string, platform?: string): string[];
  /** Which of the files there are transcripts, by their path below the place, with `/` on every platform. */
  pattern: RegExp;
  /** Which of the folders there are worth listing, by the same path. All of them unless given. */
  folders?: RegExp;
  /** What a path in its usual folder has in it, also in a copy from another machine. It settles whose a file is. */
  usualFolder?: RegExp;
  /** How many folders down they may be. */
  depth: number;
  /** The name of the file that, if it exists, has taken over from this one. */
  successor?(name: string): string;
}

/** A variable's value, as the agents that expand a leading `~` read it. Empty if it is not set. */
export const expandHome = (path: string | undefined, userHome: string): string =>
  path?.replace(/^~(?=[/\\]|$)/, () => userHome) ?? "";
