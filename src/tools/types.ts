/** What a tool can reach, and what it is asked. */
import type { Found } from "../catalog/find-text.js";
import type { SearchOptions } from "../catalog/search.js";
import type { NoteLog } from "../notes/log.js";
import type { RecordSource } from "../projection/window/replay.js";

/** One session. No argument of a call can name another. */
export interface ToolSession {
  sessionId: string;
  source: RecordSource;
  notes: NoteLog;
}

export interface ToolHost {
  /** Runs `work` on the session that is calling. */
  inSession<T>(work: (session: ToolSession) => Promise<T>): Promise<T>;
  /** Across sessions, with secrets masked. */
  search?(query: string, options: SearchOptions): Promise<Found>;
}

/** A call's arguments, once checked. Text that the action does not take is empty. */
export interface Arguments {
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
  role?: SearchOptions["role"];
  session_id?: string;
  cursor?: string;
  limit?: number;
  offset?: number;
}

export interface ToolRequest extends Arguments {
  agent: string;
  callId?: string;
}
