/** Detects git operations by comparing a repository with a snapshot (mark) taken before a tool call. */

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { messageOf } from "../../model/errors.js";
import { gitFolders } from "../../workspaces/git.js";
import { worktreeAround } from "../../workspaces/root.js";
import type { Checkout } from "../ledger.js";
import { refStore } from "./refs.js";
import type { GitActivity, GitMark, GitOperation, GitPosition, ReflogEntry, RefStore } from "./types.js";

/** Older stashes are left out of a mark, to keep the record small. */
const STASHES_KEPT = 100;

/** The names in git's folder that show an operation is waiting for conflict resolution or a commit. */
const UNFINISHED: [name: string, operation: GitPosition["unfinished"]][] = [
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["SQUASH_MSG", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
];

export interface GitState {
  /** The worktree's top folder, and git's own folder for that worktree. */
  top: string;
  folder: string;
  position: GitPosition;
  /** The worktree's own references, such as HEAD, and the branches, which all worktrees share. */
  own: RefStore;
  shared: RefStore;
  stashes: string[];
}

async function openRepository({ root, userHome }: Checkout, path: string): Promise<GitState | undefined> {
  const top = path === "" ? worktreeAround(root, userHome) : join(root, path);
  const folders = gitFolders(top);
  if (!folders || !existsSync(join(folders.own, "HEAD"))) return undefined;
  const own = await refStore(folders.own);
  const shared = folders.shared === folders.own ? own : await refStore(folders.shared);
  const head = own.read("HEAD");
  const ref = head?.startsWith("ref: refs/") ? head.slice("ref: ".length) : undefined;
  const id = ref ? shared.read(ref) : head;
  const present = readdirSync(folders.own);
  const unfinished = UNFINISHED.find(([name]) => present.includes(name) || isTableRef(own, present, name));
  return {
    top,
    folder: folders.own,
    position: {
      branch: ref?.replace(/^refs\/heads\//, "") ?? null,
      head: id && /^[0-9a-f]{40,64}$/.test(id) ? id : null,
      unfinished: unfinished?.[1],
    },
    own,
    shared,
    stashes: Array.from(shared.reflog("refs/stash"), ({ to }) => to),
  };
}

/** In a reftable repository, CHERRY_PICK_HEAD and REVERT_HEAD are references, not files. */
const isTableRef = (own: RefStore, present: string[], name: string) =>
  /^(?:CHERRY_PICK|REVERT)_HEAD$/.test(name) && present.includes("reftable") && own.read(name) !== undefined;

/**
 * Returns `[read(repository)]`. Returns [] if the repository is missing or unreadable, because that must not
 * prevent a checkpoint.
 */
async function withRepository<T>(
  checkout: Checkout,
  path: string,
  read: (repository: GitState) => T,
): Promise<T[]> {
  try {
    const repository = await openRepository(checkout, path);
    return repository ? [read(repository)] : [];
  } catch (error) {
    const message = `Could not read git's state in ${join(checkout.root, path)}: ${messageOf(error)}.`;
    checkout.home.warn({ code: "skipped", message });
    return [];
  }
}

const checksumOf = ({ from, to, time, message }: ReflogEntry) => crc32(`${from} ${to} ${time} ${message}`);

/** Snapshots the workspace's repository and the `nested` ones, whose paths are relative to its root. */
export async function markRepositories(
  checkout: Checkout,
  nested: string[] = [],
): Promise<GitMark[] | undefined> {
  const marks: GitMark[] = [];
  for (const repository of ["", ...nested]) {
    const found = await withRepository(checkout, repository, ({ position, own, stashes }): GitMark => {
      const [newest] = own.reflog("HEAD");
      const logged = newest && { time: newest.time, checksum: checksumOf(newest) };
      return { repository, position, logged, stashes: stashes.slice(0, STASHES_KEPT) };
    });
    marks.push(...found);
  }
  return marks.length > 0 ? marks : undefined;
}

/**
 * Returns the reflog entries after the mark, oldest first. The mark's entry is found by its checksum and not
 * by its position, because `git gc` removes old entries.
 */
function entriesSince(own: RefStore, { logged }: GitMark): ReflogEntry[] {
  const entries: ReflogEntry[] = [];
  for (const entry of own.reflog("HEAD")) {
    if (logged && checksumOf(entry) === logged.checksum) return entries.reverse();
    entries.push(entry);
  }
  return entries.filter(({ time }) => time >= (logged?.time ?? 0)).reverse();
}

/** A reflog message starts with the command's name, in English whatever the locale. */
function operationOf({ from, to, message }: ReflogEntry): GitOperation[] {
  const [command] = /^(?:initial pull|[\w-]+)/.exec(message) ?? [];
  switch (command) {
    case "commit":
    case "reset":
    case "pull":
    case "merge":
    case "rebase":
    case "cherry-pick":
    case "revert":
    case "am":
      return [{ kind: command, commit: to }];
    case "initial pull":
      return [{ kind: "pull", commit: to }];
    case "checkout":
      return [{ kind: from === to ? "branch" : "switch", commit: to }];
    case "Branch":
      return [];
    default:
      return from === to ? [] : [{ kind: "move", commit: to }];
  }
}

function operationsSince(mark: GitMark, now: GitState, command = ""): GitOperation[] {
  const before = mark.position;
  const after = now.position;
  const pushed = now.stashes.slice(0, STASHES_KEPT).filter((id, index) => {
    // If the mark's stash list was truncated, stashes older than its last entry are not new.
    const oldest = mark.stashes.length === STASHES_KEPT ? now.stashes.indexOf(mark.stashes.at(-1) ?? "") : -1;
    return !mark.stashes.includes(id) && (oldest < 0 || index < oldest);
  });
  const popped = mark.stashes.filter((id) => !now.stashes.includes(id));
  // Drop the reset that a stash push logs, and repeats of one kind, as a rebase logs each commit it picks.
  const operations = entriesSince(now.own, mark)
    .filter(({ from, to, message }) => !(pushed.length > 0 && from === to && message.startsWith("reset")))
    .flatMap(operationOf)
    .filter(({ kind }, index, all) => kind !== all[index + 1]?.kind);

  if (after.unfinished && !before.unfinished && !operations.some(({ kind }) => kind === after.unfinished))
    operations.push({ kind: after.unfinished });
  // HEAD moved without a reflog entry, as when the reflog is turned off.
  if (operations.length === 0 && before.head !== after.head)
    operations.push({ kind: before.branch === after.branch ? "move" : "switch" });
  // Applying a stash, or a pop that met conflicts, leaves no trace in git's references.
  const applying =
    popped.length === 0 && /\bstash\s+(?:apply|pop)\b(?:\s+-\S+)*(?:\D{0,9}(\d+))?/.exec(command);
  const applied = applying ? mark.stashes[Number(applying[1] ?? 0)] : undefined;
  return [
    ...operations,
    ...pushed.map((commit): GitOperation => ({ kind: "stash-push", commit })),
    ...popped.map((commit): GitOperation => ({ kind: "stash-pop", commit })),
    ...(applied ? [{ kind: "stash-apply" as const, commit: applied }] : []),
  ];
}

/** Returns the innermost of `repositories` that contains `path`. */
export const repositoryOf = <T extends { repository: string }>(
  repositories: T[],
  path: string,
): T | undefined =>
  repositories
    .filter(({ repository }) => repository === "" || path.startsWith(`${repository}/`))
    .sort((a, b) => b.repository.length - a.repository.length)[0];

/** Returns git's activity since `marks`, in the workspace's repository and any that contain `paths`. */
export async function activitySince(
  checkout: Checkout,
  marks: GitMark[] | undefined,
  paths: string[],
  command?: string,
): Promise<GitActivity[] | undefined> {
  if (!marks) return undefined;
  const touched = new Set(paths.map((path) => repositoryOf(marks, path)));
  const activity: GitActivity[] = [];
  for (const mark of marks.filter((each) => each.repository === "" || touched.has(each))) {
    const found = await withRepository(checkout, mark.repository, (now) => ({
      repository: mark.repository,
      before: mark.position,
      after: now.position,
      operations: operationsSince(mark, now, command),
    }));
    activity.push(...found);
  }
  return activity;
}

/** Returns git's current position with no operations, to record with turnlog's own writes. */
export async function presentActivity(checkout: Checkout): Promise<GitActivity[] | undefined> {
  const [position] = await withRepository(checkout, "", (now) => now.position);
  return position && [{ repository: "", before: position, after: position, operations: [] }];
}

export async function presentState(checkout: Checkout, path: string): Promise<GitState | undefined> {
  return (await withRepository(checkout, path, (now) => now))[0];
}
