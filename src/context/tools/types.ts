import type { NoteLog } from "../../sessions/notes/log.js";
import type { RecordSource } from "../window/replay.js";

/** One session. No argument of a call can name another. */
export interface ToolSession {
  sessionId: string;
  source: RecordSource;
  notes: NoteLog;
}

export interface ToolHost {
  /** Runs `work` on the session that is calling. */
  inSession<T>(work: (session: ToolSession) => Promise<T>): Promise<T>;
  /** Answers the one tool that looks beyond its session. Only the MCP server has it. */
  searchSessions?(request: ToolRequest): Promise<object>;
}

/** A call's arguments, once checked. Text that the action does not take is empty. */
export interface ToolArguments {
  action: string;
  id: string;
  item_id: string;
  window_id: string;
  name: string;
  prefix: string;
  content: string;
  query: string;
  pattern: string;
  expected_revision: number;
  this_project: boolean;
  this_repo?: boolean;
  since?: string;
  until?: string;
  source?: string;
  model?: string;
  branch?: string;
  role?: "user" | "assistant" | "tool";
  session_id?: string;
  cursor?: string;
  limit?: number;
  offset?: number;
}

export interface ToolRequest extends ToolArguments {
  agent: string;
  callId?: string;
}

export interface ToolResult {
  /** For the model: JSON, or what went wrong and what to do. */
  text: string;
  isError: boolean;
}
