/**
 * Reads and writes git-ai's authorship notes (`authorship/3.0.0`), which live in `refs/notes/ai`. A note
 * lists, for each file of a commit, the line ranges that each session wrote, then `---` and a JSON object.
 */
import { TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { asObject, asString, type Json } from "../../model/json.js";
import type { Home } from "../../storage/home.js";
import { gitFolders, runGit } from "../../workspaces/git.js";
import { git, readObjects, unquotePath } from "./git-history.js";

export const NOTES_REF = "refs/notes/ai";
const SCHEMA = "authorship/3.0.0";

/** git-ai's names for the agents that turnlog names differently. */
const TOOL_NAMES = new Map([
  ["claude-code", "claude"],
  ["copilot-cli", "github-copilot-cli"],
  ["vscode-chat", "github-copilot"],
]);

export interface NotedAuthor {
  /** The agent's name, as in a session's `source`. */
  agent: string;
  /** The agent's own id for the session (a summary's `sourceId`). The session need not be in the store. */
  sessionId: string;
  model: string | null;
}

/** Lines `from` to `to` of a file, counted from 1. `author` is missing if the note names no agent. */
export interface NotedRange {
  from: number;
  to: number;
  author?: NotedAuthor;
}

/** The ranges of each path. Where ranges overlap, the last one counts. */
export type Note = Map<string, NotedRange[]>;

export const authorInNote = (note: Note | undefined, path: string, line: number): NotedAuthor | undefined =>
  note?.get(path)?.findLast(({ from, to }) => from <= line && line <= to)?.author;

function authorIn(record: Json | undefined): NotedAuthor | undefined {
  const fields = asObject(asObject(record).agent_id);
  const tool = asString(fields.tool);
  const sessionId = asString(fields.id);
  if (!tool || !sessionId) return undefined;
  const agent = [...TOOL_NAMES].find(([, name]) => name === tool)?.[0] ?? tool;
  return { agent, sessionId, model: asString(fields.model) ?? null };
}

/** Returns the note or, if it is malformed, the reason. */
export function parseNote(text: string): Note | string {
  const lines = text.split(/\r?\n/);
  const divider = lines.indexOf("---");
  if (divider < 0) return 'it has no "---" line';
  let metadata: ReturnType<typeof asObject>;
  try {
    metadata = asObject(JSON.parse(lines.slice(divider + 1).join("\n")));
  } catch {
    return 'the text after "---" is not JSON';
  }
  if (!asString(metadata.schema_version)?.startsWith("authorship/3."))
    return `its schema_version is not ${SCHEMA}`;
  const records = Object.entries({ ...asObject(metadata.prompts), ...asObject(metadata.sessions) });
  const authors = new Map(records.map(([key, record]) => [key, authorIn(record)]));
  const note: Note = new Map();
  let ranges: NotedRange[] | undefined;
  for (const [index, line] of lines.slice(0, divider).entries()) {
    if (line.trim() === "") continue;
    if (!line.startsWith("  ")) {
      const path = line.replace(/^"(.*)"$/, "$1");
      ranges = note.get(path) ?? [];
      note.set(path, ranges);
      continue;
    }
    const [, key = "", list = ""] = /^ {2}([^\s:]+)(?:::\S+)? (\S+)\s*$/.exec(line) ?? [];
    for (const range of list.split(",")) {
      const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
      const from = Number(first);
      const to = Number(last);
      if (!ranges || !(from >= 1 && from <= to)) return `its line ${index + 1} is not a key with line ranges`;
      ranges.push({ from, to, author: authors.get(key) });
    }
  }
  return note;
}

/** The format has no escapes, so it cannot name a path that has a line break or a quote, or that is `---`. */
export const canBeNoted = (path: string): boolean => !/["\r\n]|^---$/.test(path);

/** Returns the text of a commit's note. The same ranges always give the same text. */
export function formatNote(commit: string, note: Note): string {
  const shortHash = (text: string) => sha256(text).slice(0, 14);
  const sessions: Record<string, Json> = {};
  const lines: string[] = [];
  for (const [path, ranges] of note) {
    const byKey = new Map<string, string[]>();
    for (const { from, to, author } of ranges.toSorted((a, b) => a.from - b.from)) {
      if (!author) continue;
      const tool = TOOL_NAMES.get(author.agent) ?? author.agent;
      const session = `s_${shortHash(`${tool}:${author.sessionId}`)}`;
      sessions[session] = { agent_id: { tool, id: author.sessionId, model: author.model ?? "unknown" } };
      const list = byKey.get(session) ?? [];
      list.push(from === to ? String(from) : `${from}-${to}`);
      byKey.set(session, list);
    }
    if (byKey.size > 0) lines.push(/\s/.test(path) ? `"${path}"` : path);
    for (const [session, list] of byKey)
      lines.push(`  ${session}::t_${shortHash(`${commit}:${session}`)} ${list.join(",")}`);
  }
  const metadata = { schema_version: SCHEMA, base_commit_sha: commit, prompts: {}, sessions };
  return `${[...lines, "---", JSON.stringify(metadata, null, 2)].join("\n")}\n`;
}

/** Returns the id of each note's blob, by the id of its commit. */
export function listNotes(top: string): Map<string, string> {
  const rows = git(top, ["notes", `--ref=${NOTES_REF}`, "list"]).toString();
  return new Map(
    Array.from(rows.matchAll(/^(\w+) (\w+)$/gm), ([, blob = "", commit = ""]) => [commit, blob]),
  );
}

/** Returns the notes of these commits. A malformed note is left out, with a warning. */
export function readNotes(
  home: Home,
  top: string,
  commits: Iterable<string>,
  listed = listNotes(top),
): Map<string, Note> {
  const noted = [...new Set(commits)].filter((commit) => listed.has(commit));
  const blobs = readObjects(
    top,
    noted.map((commit) => listed.get(commit) ?? ""),
  );
  const notes = new Map<string, Note>();
  for (const [index, commit] of noted.entries()) {
    const bytes = blobs[index];
    const note = bytes ? parseNote(bytes.toString()) : "this clone does not have its text";
    if (typeof note !== "string") notes.set(commit, note);
    else
      home.warn({
        code: "skipped",
        message: `The note on commit ${commit.slice(0, 12)} in ${NOTES_REF} was ignored: ${note}.`,
      });
  }
  return notes;
}

/** A run of `git blame --incremental`: the commit, its first line then and now, the count, the path then. */
const BLAMED_RUN = /(\w{40,64}) (\d+) (\d+) (\d+)\n(?:[^\n]*\n)*?filename ([^\n]*)\n/gy;

/**
 * Returns the noted author of each line of a working file: index 0 is line 1. `path` is relative to `top`,
 * the checkout's top folder. The array is empty if git, the notes or the file's history are missing.
 */
export function notedAuthors(home: Home, top: string, path: string): (NotedAuthor | undefined)[] {
  if (!gitFolders(top)) return [];
  let listed: Map<string, string>;
  try {
    listed = listNotes(top);
  } catch (error) {
    // Notes are optional evidence, so a file can be blamed on a machine without a working git.
    if (error instanceof TurnlogError) return [];
    throw error;
  }
  if (listed.size === 0) return [];
  const blamed = runGit(top, ["blame", "--incremental", "--no-textconv", "--ignore-revs-file=", "--", path]);
  if (blamed.status !== 0) return [];
  const runs = [...blamed.stdout.toString().matchAll(BLAMED_RUN)];
  const commits = runs.map(([, commit = ""]) => commit);
  const notes = readNotes(home, top, commits, listed);
  const authors: (NotedAuthor | undefined)[] = [];
  for (const [, commit = "", lineThen, lineNow, count, quoted = ""] of runs) {
    const note = notes.get(commit);
    const pathThen = unquotePath(quoted);
    for (let offset = 0; offset < Number(count); offset++)
      authors[Number(lineNow) - 1 + offset] = authorInNote(note, pathThen, Number(lineThen) + offset);
  }
  return authors;
}
