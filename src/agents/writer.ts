/**
 * What a writer is: it puts a session where its agent will find it. It is given either the agent's own lines,
 * rebuilt, or a conversation from elsewhere to make such lines of.
 */
import type { Env } from "../config/settings.js";
import type { Json } from "../model/json.js";
import type { Message } from "../model/message.js";

/** A session as its agent knows it. Every id here is fit to be part of a file's name. */
export interface Written {
  id: string;
  /** The agent's id for the session that it is a child of. */
  parentId?: string;
  workdir: string;
  createdAt: Date;
  title: string;
  /** The file that it was last read from. Anyone may have written this path. */
  sourcePath?: string;
  /** A subagent's kind. */
  profile?: string;
  /** The names that its files had, which anyone may have made up. */
  formerNames?: string[];
}

/** The machine that the agent runs on. */
export interface AgentHost {
  env: Env;
  userHome: string;
  now: Date;
  exists(path: string): boolean;
  /** A small file's text, if it is there. */
  read(path: string): string | undefined;
  /** Makes a file, whole or not at all. Gives false, and changes nothing, if the name is taken. */
  create(path: string, pieces: Iterable<string>): boolean;
  /** Gives a file that was just made another name, on the same terms. */
  move(from: string, to: string): boolean;
  /** Makes a private file that lasts until the work is done, and gives its path. */
  scratch(text: string): string;
  /** Whether the agent's program is on the `PATH`. */
  isInstalled: boolean;
  /** Runs it in the session's folder, with no shell. Gives what it printed, and throws if it fails. */
  run(...args: string[]): string;
}

export interface Writer {
  /** How many tokens of history a new session may have. It leaves room in the agent's usual model to go on. */
  budget: number;
  /** Whether it resumes a session from a folder other than the one that the session was held in. */
  resumesAnywhere: boolean;
  /** Whether it can go on with a subagent by itself, which matters if the parent was never imported. */
  resumesSubagents?: true;
  /** Whether it refuses a subagent whose parent it does not have yet. */
  parentsFirst?: true;
  /** An id for a new session. A random UUID unless given. */
  newId?(now: Date): string;
  /**
   * The lines of a new session. The messages begin with a prompt and hold no reasoning. Each reply's calls
   * have an object as their input, and are answered, in order, by the one `tool` message after it.
   */
  convert(messages: Message[], session: Written, host: AgentHost): Json[];
  /** The file that will hold the session. */
  pathOf(session: Written, host: AgentHost): string;
  /** Puts the lines there, as a session that was just worked on. Gives false if its place is taken. */
  put(lines: Iterable<Json>, session: Written, host: AgentHost): boolean;
}

/** A line that could not be read was kept as its text. */
export function* asJsonLines(lines: Iterable<Json>): Generator<string> {
  for (const line of lines) yield `${typeof line === "string" ? line : JSON.stringify(line)}\n`;
}

/** Times a millisecond apart from the session's start, since agents order and tell apart their entries by them. */
export const timeOf = ({ createdAt }: Written, index: number): Date => new Date(createdAt.getTime() + index);

export function* mapLines(lines: Iterable<Json>, change: (line: Json) => Json): Generator<Json> {
  for (const line of lines) yield change(line);
}
