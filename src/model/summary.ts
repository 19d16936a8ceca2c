import type { SessionMetadata } from "./metadata.js";
import type { EndStatus, Format } from "./records.js";
import type { Usage } from "./usage.js";

export type Status = EndStatus | "running" | "orphaned";

/** A session at a glance. Times are ISO 8601. */
export interface Summary {
  id: string;
  name: string | null;
  title: string | null;
  /** What the agent that the session was imported from called it. */
  agentTitle: string | null;
  /** The tenant that it belongs to. */
  scope: string | null;
  /** The application's own. */
  metadata: SessionMetadata;
  status: Status;
  archived: boolean;
  parentId: string | null;
  forkedFrom: { id: string; seq?: number } | null;
  /** The session that this one was imported as a copy of. */
  copyOf: string | null;
  /** Set if it is an export whose content was masked or blanked. */
  masked: "redacted" | "sanitized" | null;
  /** The members of its context group that it holds a digest of. */
  quotes: string[];
  profile: string | null;
  group: string | null;
  /** `turnlog`, or the agent that the session was imported from. */
  source: string;
  /** The session's id in that agent. */
  sourceId: string | null;
  /** The agent's file that it was last read from. */
  sourcePath: string | null;
  /** The shell command that resumes it in that agent. */
  resume: string | null;
  provider: string | null;
  /** The latest. `models` has all that it used, in order of first use. */
  model: string | null;
  models: string[];
  /** The git branches that its agent recorded, in order of first use. */
  branches: string[];
  /** The name of the machine that it was pulled from. Null if it began in this store. */
  machine: string | null;
  workdir: string | null;
  createdAt: string;
  updatedAt: string;
  messages: number;
  toolCalls: number;
  toolResults: number;
  /** The session's own: neither its children's nor what it inherited as a fork. */
  usage: Usage;
  inheritedUsage: Usage | null;
  /** The last record's `seq`. */
  revision: number;
  /** If a later import corrected an earlier one, its `seq`. The imported records before it no longer count. */
  rereadAt: number | null;
  format: Format;
  /** The file's path; null for an ephemeral session. */
  transcript: string | null;
  /** It is in cold storage, and `transcript` is the path of its pack. */
  packed: boolean;
  /** How many stretches of the transcript could not be read. */
  damaged: number;
}

/** What to call a session in front of a person. */
export const labelOf = ({ name, title, id }: Summary): string => name ?? title ?? id;
