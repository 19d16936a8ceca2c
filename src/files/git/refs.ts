/** Reading a repository's references and reflogs from git's own files. Nothing here writes. */
import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { FileView } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { NEWLINE } from "../../storage/lines.js";
import { ifReadable } from "../observe.js";
import type { ReflogEntry, RefStore } from "./types.js";

export interface GitFolders {
  /** The folder with this worktree's HEAD, and the state of a merge or rebase in progress. */
  own: string;
  /** The folder with the branches and the stash, which all worktrees share. */
  shared: string;
}

const textOf = (path: string) => ifPresent(() => readFileSync(path, "utf8"));

/** In a linked worktree or a submodule, `.git` is a file that names the real folder. */
export function gitFolders(worktree: string): GitFolders | undefined {
  const dotGit = join(worktree, ".git");
  const stats = ifPresent(() => statSync(dotGit));
  if (stats?.isDirectory()) return { own: dotGit, shared: dotGit };
  const named = stats?.isFile() && stats.size < 8192 && /^gitdir: (.+)/.exec(textOf(dotGit) ?? "")?.[1];
  if (!named) return undefined;
  const own = resolve(worktree, named);
  return { own, shared: resolve(own, textOf(join(own, "commondir"))?.trim() ?? ".") };
}

/** Whether `git worktree add` made this folder. */
export function isLinkedWorktree(folder: string): boolean {
  const folders = ifReadable(() => gitFolders(folder));
  return folders !== undefined && folders.own !== folders.shared;
}

/** Yields reflog entries from the end of the file: it may be megabytes, and a hook needs only the last. */
function* reflogFile(path: string): Generator<ReflogEntry> {
  const view = ifPresent(() => new FileView(path));
  if (!view) return;
  try {
    for (let end = view.size; end > 0; ) {
      const start = view.lastIndexOf(NEWLINE, end - 1) + 1;
      const line = view.bytes(start, end - start).toString();
      const [, from, to, time, message = ""] = /^(\w+) (\w+) [^\t]*> (\d+) \S+(?:\t(.*))?/.exec(line) ?? [];
      if (from && to) yield { from, to, time: Number(time), message };
      end = start;
    }
  } finally {
    view.close();
  }
}

function fileStore(folder: string): RefStore {
  const packed = (name: string) => {
    const text = textOf(join(folder, "packed-refs")) ?? "";
    const end = text.indexOf(` ${name}\n`);
    return end < 0 ? undefined : text.slice(text.lastIndexOf("\n", end) + 1, end);
  };
  return {
    read: (name) => textOf(join(folder, name))?.trim() ?? packed(name),
    reflog: (name) => reflogFile(join(folder, "logs", name)),
  };
}

export async function refStore(folder: string): Promise<RefStore> {
  const tables = join(folder, "reftable");
  return existsSync(tables) ? (await import("./reftable.js")).reftableStore(tables) : fileStore(folder);
}
