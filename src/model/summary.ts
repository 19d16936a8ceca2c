import type { Ending } from "./ending.js";
import type { SessionMetadata } from "./metadata.js";
import type { EndStatus, Format } from "./records.js";
import type { Usage } from "./usage.js";

export type Status = EndStatus | "running" | "orphaned";

/** A session's properties and totals, as listings return them. Times are ISO 8601. */
export interface Summary {
  id: string;
  name: string | null;
  title: string | null;
  /** The title chosen by the agent that the session was imported from. */
  agentTitle: string | null;
  /** The tenant that owns the session. */
  scope: string | null;
  /** The application's own data about the session. */
  metadata: SessionMetadata;
  status: Status;
  /** How the last turn ended. Null if nothing has been asked or answered. */
  ended: Ending | null;
  archived: boolean;
  parentId: string | null;
  forkedFrom: { id: string; seq?: number } | null;
  /** The id of the original, if this session was imported as a copy. */
  copyOf: string | null;
  /** Set if the session came from an export whose content was masked or blanked. */
  masked: "redacted" | "sanitized" | null;
  /** The other sessions of its context group that this session contains a digest of. */
  quotes: string[];
  profile: string | null;
  group: string | null;
  /** `turnlog`, or the agent that the session was imported from. */
  source: string;
  /** The session's id in the `source` agent. */
  sourceId: string | null;
  /** The agent's file that the session was last imported from. */
  sourcePath: string | null;
  /** The shell command that resumes the session in its agent. */
  resume: string | null;
  provider: string | null;
  /** The most recent model. */
  model: string | null;
  /** Every model used, in order of first use. */
  models: string[];
  /** The git branches that the agent recorded, in order of first use. */
  branches: string[];
  /** The name of the machine that the session was pulled from. Null if it began in this store. */
  machine: string | null;
  workdir: string | null;
  createdAt: string;
  updatedAt: string;
  messages: number;
  toolCalls: number;
  toolResults: number;
  /** This session's own usage, excluding child sessions and usage inherited by forking. */
  usage: Usage;
  inheritedUsage: Usage | null;
  /** The last record's `seq`. */
  revision: number;
  /** The `seq` at which a corrected import begins, if any. Earlier imported records no longer count. */
  rereadAt: number | null;
  format: Format;
  /** The transcript file's path; null for an ephemeral session. */
  transcript: string | null;
  /** Whether the session is in a compressed pack file. If so, `transcript` is the pack's path. */
  packed: boolean;
  /** The number of unreadable byte ranges in the transcript. */
  damaged: number;
}

/** The fields that override a stored summary while a process or a hooked turn has the session open. */
export const RUNNING = { status: "running", ended: "running" } as const;

export const labelOf = ({ name, title, id }: Summary): string => name ?? title ?? id;
