/** What an importer is. It sees parsed lines and gives records; files, locks and repeats are not its business. */
import type { Json, JsonObject } from "../model/json.js";
import type { Draft, Facts } from "../model/records.js";

export interface Identity extends Pick<Facts, "workdir" | "profile" | "agentTitle"> {
  /** The session's id in its agent. */
  sourceId: string;
  /** What turnlog's id is derived from, where `sourceId` alone is not unique. */
  key?: string;
  /** The keys of the session that it is a child of, and of the one that it forks. */
  parentKey?: string;
  forkKey?: string;
  createdAt?: string;
}

export interface SourceFile {
  /** Its name without the extension. */
  stem: string;
  /** The JSON file beside it whose name is `stem` and this suffix. */
  sidecar(suffix: string): JsonObject | undefined;
  /** Whether its first line could not be read. */
  startsDamaged: boolean;
  /** Stands in for an id that the file does not have. */
  fingerprint: string;
}

export interface Entry {
  draft: Draft;
  /** The agent's id for the entry, and for the entry that it follows. */
  key?: string;
  parent?: string | null;
  /** For a compaction, the key of the first entry that it keeps. */
  keepFrom?: string;
  /** What makes it the same entry, if the agent may rewrite the rest. By default, the whole line. */
  essence?: Json;
}

export interface Importer {
  source: string;
  /** Whether this line can only be this agent's. */
  recognizes(line: JsonObject): boolean;
  identify(lines: Iterable<JsonObject>, file: SourceFile): Identity;
  /** `memory` starts empty and is saved with the cursor, so that a grown file is read on from there. */
  read(line: JsonObject, memory: JsonObject, identity: Identity): Entry;
  /**
   * Which entries show, by following an earlier one, that the conversation was rewound: any message, or
   * only a prompt, where parallel calls and hooks also make the tree fork.
   */
  rewinds?: "any message" | "prompts";
  /** Folders, relative to a session's file, that may hold its children, and how their names begin. */
  children?(stem: string): { folder: string; prefix: string; deep: boolean }[];
}

/** An entry that is kept whole and not interpreted. */
export const foreign = (line: JsonObject, kind: unknown): Draft => ({
  type: "foreign",
  kind: typeof kind === "string" ? kind : "unknown",
  native: line,
});

/** A time in any form that `Date` reads, as ISO 8601. */
export function isoTime(value: unknown): string | undefined {
  const ms = typeof value === "string" || typeof value === "number" ? new Date(value).getTime() : Number.NaN;
  // Years that need a sign or a fifth digit would not sort as text.
  return ms >= 0 && ms < 253402300800000 ? new Date(ms).toISOString() : undefined;
}

export const uuidIn = (text: string): string | undefined =>
  /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/i.exec(text)?.[0];

/** Hosts wrap what they inject in a tag of their own, such as `<task-notification>`. People paste `<div>`. */
export function isHostMarkup(text: string): boolean {
  return /^\s*<[a-z]+[-_][\w-]+[ >]/.test(text) && /<\/[a-z]+[-_][\w-]+>$/.test(text.trimEnd().slice(-80));
}
