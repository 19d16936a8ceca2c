/** An agent's hook events, in terms that do not depend on the agent. */

/** The call id for a shell command whose end is never reported. The session's next event ends it. */
export const UNENDED_CALL = "unended";

export interface Call {
  tool: string;
  id: string;
  /** Whether `id` is derived from the input, so that a repeated call has the same id. */
  derived: boolean;
  /** The id of a call that delegated its work to this one, and will not report its own end. */
  replaces?: string;
  /** The absolute paths that the tool will write. Missing if they are unknown. */
  files?: string[];
  /** The tool's working folder. */
  folder: string;
  /** A shell command's text, not yet masked. */
  command?: string;
  /** Whether a POSIX shell runs `command`, so that parsing the command shows what the call does. */
  isPosixShell?: boolean;
  failed?: boolean;
  /** What a finished command printed, not yet masked. Only for an agent that can be given recall. */
  output?: string;
  /** Set if the agent does not tell its hooks whether a command failed. */
  hasNoStatus?: boolean;
}

export interface Caller {
  /** The ids of the root session and of the acting session, which differ only for a subagent. */
  root: string;
  session: string;
  /** The agent's own id for the root session. */
  sourceId: string;
  /** The folder that the root session was started in. */
  project: string;
  /** The other folders that the session has open, as in an editor's workspace with several roots. */
  otherFolders?: string[];
  /** Whether a second hook may report the same event, possibly at the same time. */
  mayRepeat?: boolean;
  /** The agent's own id for the turn, if it has one. */
  turn?: string;
  /** The path of the agent's own transcript file for the session. */
  transcript?: string;
  /** Whether `transcript` contains all of the agent's sessions, not just this one. */
  sharedTranscript: boolean;
}

export type HookEvent = Caller &
  /** `mayStart` is set if the agent reports no session's start, so that its first prompt stands for that. */
  (
    | { moment: "prompt" | "command"; prompt: string; mayStart?: boolean }
    /**
     * `call` is set if the tool may write files. `served` is set if the tool may be one of turnlog's own MCP
     * tools: it is a hash that identifies the call. `turnPrompt` is set if the agent reports no prompts, so
     * that the call's turn may not have been recorded yet.
     */
    | { moment: "before" | "after" | "dropped"; call?: Call; served?: string; turnPrompt?: string }
    /** With `mayBeUnwritten`, a missing transcript is no failure. */
    | { moment: "turn-end" | "session-end"; mayBeUnwritten: boolean }
    | { moment: "compacted" | "start" }
  );
