/** Reads commits and their files from git, in batches where possible. */
import { TurnlogError } from "../../model/errors.js";
import { badUsage } from "../../model/options.js";
import type { Home } from "../../storage/home.js";
import { askGit, gitFolders, isShallow, runGit } from "../../workspaces/git.js";

export interface GitCommit {
  sha: string;
  /** When the commit was made or last rewritten. Git records whole seconds. */
  time: string;
  subject: string;
}

/** The lines that a commit added to one file. */
export interface AddedLines {
  path: string;
  /** The id of the file's content in that commit. */
  blob: string;
  /** Line numbers in that content, from 1. */
  lines: number[];
}

function failure(top: string, stderr: string): TurnlogError {
  const reason = /^(?:fatal|error): (.*)/m.exec(stderr)?.[1] ?? (stderr || "it was stopped");
  const isPartial =
    /promisor|lazy fetch|unable to read/.test(stderr) &&
    askGit(top, ["config", "--get-regexp", "^(remote\\..*\\.promisor|extensions\\.partialclone)$"]);
  return new TurnlogError(
    "bad_input",
    isPartial
      ? `${top} is a partial clone that lacks files of these commits, and turnlog fetches nothing. Run git log -p on the same commits to fetch them.`
      : `git failed in ${top}: ${reason}`,
  );
}

/** Runs git and returns its output. If git fails, throws an error with git's own reason. */
export function git(top: string, args: string[], input?: string): Buffer {
  const { status, stdout, stderr } = runGit(top, args, { input });
  if (status !== 0) throw failure(top, stderr);
  return stdout;
}

/** Returns the bytes of each object, or undefined for an object that the clone lacks. */
export function readObjects(top: string, ids: string[]): (Buffer | undefined)[] {
  if (ids.length === 0) return [];
  const output = git(top, ["cat-file", "--batch"], `${ids.join("\n")}\n`);
  let at = 0;
  return ids.map(() => {
    const headerEnd = output.indexOf("\n", at);
    const size = output.toString("latin1", at, headerEnd).split(" ")[2];
    at = headerEnd + 1;
    if (size === undefined) return undefined;
    const bytes = output.subarray(at, at + Number(size));
    at += bytes.length + 1;
    return bytes;
  });
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git prints a path that has unusual characters as a C string, with octal escapes for bytes. */
export function unquotePath(printed: string): string {
  if (!printed.startsWith('"')) return printed;
  const bytes = Buffer.from(printed.slice(1, -1))
    .toString("latin1")
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}

/**
 * Returns the arguments that select the current branch's own commits: those on no other local or remote
 * branch that is named main, master or trunk, or like a remote's default branch.
 */
function ownCommits(top: string): string[] {
  const format = "--format=%(HEAD)%(refname) %(symref)";
  const listed = git(top, ["for-each-ref", format, "refs/heads", "refs/remotes"]).toString();
  const refs = Array.from(listed.matchAll(/^(.)(refs\/(?:heads|remotes\/[^/]+)\/(\S+)) (\S*)$/gm));
  const defaults = refs.map(([, , , , target = ""]) => target.replace(/^refs\/remotes\/[^/]+\//, ""));
  const mainNames = new Set(["main", "master", "trunk", ...defaults]);
  const bases = refs.filter(([, mark, , name = ""]) => mark !== "*" && mainNames.has(name));
  // A repository without commits has no HEAD.
  return ["--ignore-missing", "HEAD", ...bases.map(([, , ref]) => `^${ref}`)];
}

/** Given a commit that git lists with no parents, whether a shallow clone has cut its parents off. */
const isCutOff = (top: string, sha: string): boolean =>
  isShallow(top) && /^tree \w+\nparent /.test(String(readObjects(top, [sha])[0]));

/** Returns the commits of `A..B`, the one commit `REV`, or by default the branch's own. Newest first. */
export function listCommits(home: Home, top: string, revisions: string | undefined): GitCommit[] {
  if (revisions !== undefined && (typeof revisions !== "string" || /^$|^-|\p{Cc}/u.test(revisions)))
    throw badUsage(
      `${JSON.stringify(revisions)} is not a revision. Name a commit, or a range such as main..HEAD.`,
    );
  if (!gitFolders(top)) throw new TurnlogError("not_found", `${top} is not in a git repository.`);
  const isOne = revisions !== undefined && !revisions.includes("..");
  const selection =
    revisions === undefined ? ownCommits(top) : [isOne ? "--max-count=1" : "--topo-order", revisions];
  const args = ["rev-list", "--encoding=UTF-8", "--format=%ct %P%x00%s", ...selection, "--"];
  const { status, stdout, stderr } = runGit(top, args);
  const deepen = "Fetch the rest with git fetch --unshallow.";
  const isUnknown =
    status === 0
      ? isOne && stdout.length === 0
      : /bad (?:revision|object)|Invalid (?:revision|symmetric)/.test(stderr);
  if (isUnknown && revisions !== undefined) {
    const advice = isShallow(top)
      ? `The clone is shallow. ${deepen}`
      : "git log --oneline lists the commits.";
    throw new TurnlogError(
      "not_found",
      `"${revisions}" names no ${isOne ? "commit" : "range of commits"} in ${top}. ${advice}`,
    );
  }
  if (status !== 0) throw failure(top, stderr);
  const rows = stdout.toString().matchAll(/commit (\w+)\n(-?\d*) ([\w ]*)\0([^\n]*)\n/g);
  return [...rows].flatMap(([, sha = "", seconds, parents, subject = ""]) => {
    if (parents || !isCutOff(top, sha))
      return [{ sha, time: new Date(Number(seconds) * 1000).toISOString(), subject }];
    const message = `What commit ${sha.slice(0, 12)} changed is unknown, because this shallow clone lacks its parent. ${deepen}`;
    if (isOne) throw new TurnlogError("bad_input", message);
    home.warn({ code: "skipped", message });
    return [];
  });
}

/**
 * Returns the lines that each commit added, by the commit's id. A renamed file adds only its changed lines,
 * and a merge adds only the lines that none of its parents has. Binary files and submodules add none.
 */
export function addedLines(top: string, commits: GitCommit[]): Map<string, AddedLines[]> {
  const added = new Map(commits.map(({ sha }): [string, AddedLines[]] => [sha, []]));
  const flags = ["--stdin", "--root", "-r", "-M", "-c", "-p", "-U0", "--full-index", "--ignore-submodules"];
  const patch = git(top, ["diff-tree", ...flags], `${[...added.keys()].join("\n")}\n`);
  let files: AddedLines[] = [];
  let file: AddedLines = { path: "", blob: "", lines: [] };
  // A hunk's lines start with one mark (space, + or -) for each parent. Outside a hunk, this is 0.
  let marks = 0;
  let lineNumber = 0;
  for (let start = 0, end = patch.indexOf(10); end >= 0; start = end + 1, end = patch.indexOf(10, start)) {
    const prefix = patch.toString("latin1", start, start + marks);
    if (/^[ +\\-]/.test(prefix)) {
      if (/[\\-]/.test(prefix)) continue;
      if (!prefix.includes(" ") && file.lines.push(lineNumber) === 1) files.push(file);
      lineNumber++;
      continue;
    }
    const line = patch.toString("utf8", start, end);
    const hunk = /^@(@+) [^+]*\+(\d+)/.exec(line);
    marks = hunk?.[1]?.length ?? 0;
    if (hunk) lineNumber = Number(hunk[2]);
    else if (line.startsWith("index "))
      file = { path: "", blob: /\.\.(\w+)/.exec(line)?.[1] ?? "", lines: [] };
    else if (line.startsWith("+++ "))
      file.path = unquotePath(line.slice(4).replace(/\t$/, "")).slice("b/".length);
    else files = added.get(line) ?? files;
  }
  return added;
}
