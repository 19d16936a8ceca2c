/** An agent's hook events, in terms that do not depend on the agent. */
/** The id of every shell command whose end is not reported. The session's next event ends it. */
export const UNENDED_CALL = "unended";

export interface Call {
  tool: string;
  id: string;
  /** The id is made from the input, so a repeat of the call has the same one. */
  derived: boolean;
  /** The call that handed its work to this one, and will not report its own end. */
  replaces?: string;
  /** Absolute paths. Without them, nobody knows what the tool will write. */
  files?: string[];
  /** Where it runs. */
  folder: string;
  /** A shell command's text, not yet masked. */
  command?: string;
  failed?: boolean;
}

export interface Caller {
  /** The root session, and the one that is acting: the same, unless that is a subagent. */
  root: string;
  session: string;
  /** The agent's own id for the root session. */
  sourceId: string;
  /** The folder that the root session was started in. */
  project: string;
  /** The agent's own id for the turn, if it has one. */
  turn?: string;
  /** The agent's own file for the session. */
  transcript?: string;
  /** That file holds every session of the agent's. */
  sharedTranscript: boolean;
}

export type HookEvent = Caller &
  (
    | { moment: "prompt" | "command"; prompt: string }
    /** `call` if it may write files. `served` is its digest, if it may be on its way to turnlog's MCP server. */
    | { moment: "before" | "after" | "dropped"; call?: Call; served?: string }
    /** With `mayBeUnwritten`, a missing transcript is no failure. */
    | { moment: "turn-end" | "session-end"; mayBeUnwritten: boolean }
    | { moment: "compacted" }
  );
