/**
 * What a reader is. It sees a session as a list of JSON objects, its lines, and gives records. A
 * document or a database is first taken apart into such lines. Files, locks and repeats are not its business.
 */
import { sep } from "node:path";
import { sha256 } from "../model/ids.js";
import type { Json, JsonObject } from "../model/json.js";
import type { Draft, Facts, SessionRecord } from "../model/records.js";
import { tokens } from "../model/usage.js";

export interface Identity extends Pick<Facts, "workdir" | "profile" | "agentTitle"> {
  /** The session's id in its agent. */
  sourceId: string;
  /** What turnlog's id is derived from, where `sourceId` alone is not unique. */
  key?: string;
  /** Another session may have the same id, as two runs of one task do. Their messages tell them apart. */
  tentative?: true;
  /** The keys of the session that it is a child of, and of the one that it forks. */
  parentKey?: string;
  forkKey?: string;
  createdAt?: string;
}

/** A transcript's name, and the files near it, by paths relative to its folder. A missing file is empty. */
export interface SourceFile {
  /** Its name without the extension. */
  stem: string;
  /** The name of its folder. */
  folder: string;
  /** Its whole path, for an agent that says something by where it puts a file. */
  path: string;
  text(path: string): string | undefined;
  /** A file of JSON lines, or one JSON document. What does not parse is given as text. */
  values(path: string): Json[];
}

export interface Opening {
  /** Whether the first line could not be read. */
  damaged: boolean;
  /** Stands in for an id that the file does not have. */
  fingerprint: string;
}

export interface SourceEntry {
  draft: Draft;
  /** The agent's id for the entry, and for the entry that it follows. */
  key?: string;
  parent?: string | null;
  /** For a compaction, the key of the first entry that it keeps. For a rewind, of the first that it drops. */
  from?: string;
  /** For a rewind, or a message that takes the place of later ones, the key of the last entry that it keeps. */
  after?: string;
  /** For a rewind in a source without keys, how many turns it drops. */
  turns?: number;
  /** For a segment's header, the ordinal of the first line that it drops. */
  replacesFrom?: number;
  /** For a `foreign` entry, the keys of the messages that it takes from the model, or of the one that it gives its text to. */
  omits?: string[];
  rewrites?: string;
  /**
   * What makes it the same entry. By default the whole line, which will not do if the agent rewrites a
   * part of that, or if the line gives several entries.
   */
  dedupeKey?: Json;
}

/** What `lineOf` may need beyond its record. */
export interface KeptSession {
  /** The name of the session's file, without its extension. */
  stem: string;
  isChild: boolean;
  /** The newest version of the entry with this key. */
  entry(key: string): SessionRecord | undefined;
  /** Gives back a file that lay beside the transcript, by the path that `SourceFile.text` takes. */
  putBeside(path: string, text: string): void;
}

/** In `sql`, the first of `values` is `argument(0)`, and so on. */
export type SqlQuery = (sql: string, ...values: string[]) => JsonObject[];

export interface Reader {
  /** Its agent's id. */
  source: string;
  /** Raise it when lines that were read before would now be read differently. The next sync corrects them. 1 unless given. */
  version?: number;
  /** The kinds of `foreign` entry that it knows to say nothing to the model. Any other kind is reported as new. */
  passesOver: readonly string[];
  /** Which paths, with `/` on every platform, are the files that its agent keeps beside its transcripts. A folder's import does not warn of them. */
  keepsBeside?: RegExp;
  /** The version of the agent that wrote a line, where the line says. */
  agentVersion?(line: JsonObject): string | undefined;

  /**
   * How much this line, of a file or of a list, looks like this agent's. True is 1. Give more for a line that
   * tells the agent from those whose format it has borrowed. The reader with the highest sum takes the file.
   */
  recognizes?(line: JsonObject): boolean | number;
  /** The lines of a whole document, if it is this agent's. None for one that has no conversation in it yet. */
  unfold?(document: Json, file: SourceFile): Json[] | undefined;
  /** For lines that are changes to a document: the one that they end in. `skip` takes the number of a line that does not apply. */
  replay?(lines: Iterable<[number, Json | undefined]>, skip: (number: number) => void): Json;
  /** The agents whose readers took its files, in versions of turnlog that did not know it. */
  mistakenFor?: readonly string[];
  /** A session may be both in its database and in a file of lines, which has less of it. */
  prefersDatabase?: true;
  /** For a document that is not JSON. */
  binary?: { recognizes(head: Buffer): boolean; decode(bytes: Buffer): Json };
  database?: {
    /** The tables that tell it from another program's. */
    tables: string[];
    /** Those that tell it in a later version, which may have the earlier ones too. */
    newerTables?: string[];
    /** The others that it is known to have. Any other table that has rows is reported as new. */
    otherTables?: readonly string[];
    /** Each session's first line, and a `version` that changes whenever anything in the session does. */
    sessions(query: SqlQuery): { first: JsonObject; version: string }[];
    lines(query: SqlQuery, sourceId: string): Json[];
  };
  /** Lines that are kept in other files. They are read after the transcript's own, and their entries need keys. */
  companions?(file: SourceFile): Json[];
  /** The files that those come from, so that a sync can tell without reading them that nothing has changed. */
  companionFiles?(file: SourceFile): string[];
  /** For an agent that may keep one session in several files. */
  segments?: SegmentContract;

  identify(lines: Iterable<JsonObject>, file: SourceFile, opening: Opening): Identity;
  /** `memory` starts empty and is saved with the cursor, so that a grown file is read on from there. */
  read(
    line: JsonObject,
    memory: JsonObject,
    identity: Identity,
    file: SourceFile,
  ): SourceEntry | SourceEntry[];
  /**
   * What shows that the conversation was rewound.
   * - `any message`: one that follows an earlier message than the last.
   * - `prompts`: the same, but only a prompt, since parallel calls and hooks also make the tree fork.
   * - `list`: the source is the conversation, in order, and no longer has its end.
   */
  rewinds?: "any message" | "prompts" | "list";

  /**
   * The inverse of `read`: the line that gave this record, with its blobs back in it. A line that gave several
   * records is rebuilt for the first, and the others give nothing. A reader that has it can correct old imports.
   */
  lineOf?(record: SessionRecord, session: KeptSession): Json | undefined;

  /** Folders, relative to a session's file, that may hold its children, and how their names begin. */
  children?(stem: string, identity: Identity): { folder: string; prefix: string; deep: boolean }[];
}

// For an agent that numbers a session's lines, and never rewrites a file. To withdraw a turn it opens a new
// file, a segment, whose numbers start again where the turn began. A fork's first segment starts where its
// origin stood, and holds none of the origin's lines.

/** What a segment's first line says. */
export interface SegmentHeader {
  line: JsonObject;
  sourceId: string;
  time: string;
  /** The segment takes the place of the lines from this number on. */
  ordinal: number;
  /** The id of the file that has the line before that one. */
  base?: string;
  /** For a fork, its origin, and how many of the lines before the segment are the origin's. */
  origin?: { sourceId: string; lines: number };
}

export interface SegmentContract {
  /** The number of a line, or of what a record keeps of it in `native`. */
  ordinalOf(line: Json | undefined): number | undefined;
  timeOf(line: Json): string | undefined;
  headerOf(line: Json | undefined): SegmentHeader | undefined;
  /** Where other segments may be, relative to this file's folder, and how many folders down. */
  folders(file: SourceFile): { folder: string; depth: number }[];
  /** The id of the segment in a file of this name, if it is the session's. The first has the session's own id. */
  fileId(name: string, sourceId: string): string | undefined;
  /** The first line of a file that holds all of a session's history, and so points at no other. */
  standalone(header: SegmentHeader): Json;
  /** A header as it stands further down such a file. It is still read as that header. */
  inner(header: SegmentHeader): Json;
}

export const versionOf = (reader: Reader): number => reader.version ?? 1;

/** An entry that is kept whole and not interpreted. `text` is what a person may want to read or find in it. */
export const foreign = (line: JsonObject, kind: unknown, text?: string): Draft => ({
  type: "foreign",
  kind: typeof kind === "string" ? kind : "unknown",
  text: text || undefined,
  native: line,
});

/** Nearly every line's time is in this form already. The days that not every month has go the long way. */
const ISO_TIME = /^2\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3])(?::[0-5]\d){2}\.\d{3}Z$/;

/** A time in any form that `Date` reads, as ISO 8601. */
export function isoTime(value: unknown): string | undefined {
  if (typeof value === "string" && ISO_TIME.test(value)) return value;
  const ms = typeof value === "string" || typeof value === "number" ? new Date(value).getTime() : Number.NaN;
  // Years that need a sign or a fifth digit would not sort as text.
  return ms >= 0 && ms < 253402300800000 ? new Date(ms).toISOString() : undefined;
}

/** A session's folder is looked up by later commands, so a text that can be no path must not become one. */
export const folderOf = (value: unknown): string | undefined =>
  typeof value === "string" &&
  Buffer.byteLength(value) < 4000 &&
  !value.includes("\0") &&
  value.split(sep).every((name) => Buffer.byteLength(name) < 256)
    ? value
    : undefined;

export const digest = (data: string | Uint8Array): string => sha256(data).slice(0, 16);

/** A price of 0 is what agents write for a model whose price they do not know. */
export const knownCost = (cost: unknown): number | undefined => tokens(cost) || undefined;

export const uuidIn = (text: string): string | undefined =>
  /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/i.exec(text)?.[0];

/** Hosts wrap what they inject in a tag of their own, such as `<task-notification>`. People paste `<div>`. */
export function isHostMarkup(text: string): boolean {
  return /^\s*<[a-z]+[-_][\w-]+[ >]/.test(text) && /<\/[a-z]+[-_][\w-]+>$/.test(text.trimEnd().slice(-80));
}
