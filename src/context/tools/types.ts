import type { NoteLog } from "../../sessions/notes/log.js";
import type { RecordSource } from "../../sessions/record-source.js";

/** The one session that a tool call works on. No argument of the call can select another session. */
export interface ToolSession {
  sessionId: string;
  source: RecordSource;
  notes: NoteLog;
}

export interface ToolHost {
  /** Runs `work` on the session that is calling. */
  inSession<T>(work: (session: ToolSession) => Promise<T>): Promise<T>;
  /** Runs the tools that read other sessions. Only the MCP server provides them. */
  acrossSessions?: Record<"search_sessions" | "read_session", (request: ToolRequest) => Promise<object>>;
}

/** A call's validated arguments. Non-optional strings that the call did not give are "". */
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
  seq?: number;
  cursor?: string;
  limit?: number;
  offset?: number;
}

export interface ToolRequest extends ToolArguments {
  agent: string;
  callId?: string;
}

export interface ToolResult {
  /** The reply for the model: JSON, or an error message that says what to do. */
  text: string;
  isError: boolean;
}
