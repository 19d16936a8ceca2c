/**
 * The one definition of "git ignores this file", for scans, undo and pushes: a rule matches the file, and its
 * repository does not track it. The rules are those of gitignore(5): each folder's `.gitignore`, then
 * `info/exclude`, then the user's global file. Git's files are read directly, so no git is needed.
 */

import { existsSync, lstatSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { crc32 } from "node:zlib";
import ignore, { type Ignore } from "ignore";
import { errno, messageOf } from "../model/errors.js";
import { ifPresent, ifReadable } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { gitFolders, isLinkedWorktree } from "../workspaces/git.js";
import { worktreeAround } from "../workspaces/root.js";
import { foldersAbove, isDerivedFolder } from "./entries.js";
import { type GitUser, ignoreSettings, readGitFile } from "./git/config.js";
import { readIndex, TrackedPaths } from "./git/tracked-paths.js";

const MAX_RULE_BYTES = 1024 * 1024;

/** The rules of one file, which apply to the paths below `prefix`. */
interface RuleSet {
  prefix: string;
  set: Ignore;
}

/** A repository in or around the workspace, or the workspace itself if it has no git. */
interface Repository {
  prefix: string;
  ignoreCase: boolean;
  /** Returns the paths that git tracks. The index is read on first use, since most paths do not need it. */
  tracked(): TrackedPaths;
}

interface Folder {
  repository: Repository;
  /** The rules in force in the folder, strongest first. */
  rules: RuleSet[];
  /** Whether a rule matches this folder or a parent. No rule can then re-include a path inside. */
  isMatched: boolean;
}

/** Returns the prefix of the folder that contains `path`. A folder's own path ends in a slash. */
const parentOf = (path: string) => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);

function isMatchedIn({ rules, isMatched }: Folder, path: string): boolean {
  if (isMatched) return true;
  for (const { prefix, set } of rules) {
    const { ignored, unignored } = set.test(path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/**
 * Adapts one file's rules for use inside `folder`, which is not ignored. If these rules match the folder, a
 * stronger file has re-included it, so an exception is added to stop them from matching everything inside.
 */
function reincluding(folder: string, rules: RuleSet, ignorecase: boolean): RuleSet {
  const path = folder.slice(rules.prefix.length);
  if (!rules.set.test(path).ignored) return rules;
  const exception = `!/${path.replace(/[\\*?[]/g, "\\$&")}`;
  return { ...rules, set: ignore({ ignorecase, allowRelativePaths: true }).add(rules.set).add([exception]) };
}

/**
 * A workspace's ignore rules and tracked paths. Each of git's files is read once, when first needed, so make
 * a new instance to see later changes. Paths are relative to the workspace's root.
 */
export class IgnoreRules {
  /** A checksum of the rules that have been read so far, with their places. */
  checksum = 0;
  readonly #workspace: GitUser & { home: Home };
  readonly #storedRules: ((path: string) => Buffer | undefined) | undefined;
  /** The worktree around the workspace. The paths in private members are relative to it. */
  #top: string;
  /** The path from `#top` to the workspace's root: empty, or ending in a slash. */
  #lead = "";
  readonly #folders = new Map<string, Folder>();

  /** `storedRules` supplies the `.gitignore` files of a workspace that is no longer on disk. */
  constructor(
    workspace: GitUser & { home: Home; root: string },
    storedRules?: (path: string) => Buffer | undefined,
  ) {
    const { root, userHome } = workspace;
    this.#workspace = workspace;
    this.#storedRules = storedRules;
    this.#top = storedRules ? root : worktreeAround(root, userHome);
    const lead = storedRules ? "" : relative(this.#top, root).replaceAll(sep, "/");
    // A workspace that the repository around it ignores as a whole is a project of its own.
    if (lead !== "" && !this.#folder(`${lead}/`).isMatched) this.#lead = `${lead}/`;
    else {
      this.#top = root;
      this.#folders.clear();
    }
  }

  /** Whether git ignores the file. */
  ignores(path: string): boolean {
    return this.matches(path) && !this.isTracked(path);
  }

  /** Whether the rules match a path, tracked or not. A folder's path must end in a slash. */
  matches(path: string): boolean {
    const full = this.#lead + path;
    return isMatchedIn(this.#folder(parentOf(full)), full);
  }

  isTracked(path: string): boolean {
    const full = this.#lead + path;
    const { repository } = this.#folder(parentOf(full));
    return repository.tracked().has(full.slice(repository.prefix.length));
  }

  /** Returns the names in a folder that git tracks, or that hold tracked paths. They may not be on disk. */
  trackedNamesIn(folder: string): string[] {
    const full = `${this.#lead}${folder}/`;
    const { repository } = this.#folder(parentOf(full));
    return repository.tracked().namesIn(full.slice(repository.prefix.length));
  }

  /**
   * Whether scans cover only the tracked paths in a folder: it is ignored, derived (like `node_modules`), or
   * inside such a folder. A submodule is tracked as a whole, and has its own rules.
   */
  isTrackedOnly(folder: string, isParentTrackedOnly: boolean): boolean {
    if (!isParentTrackedOnly && !isDerivedFolder(folder) && !this.matches(`${folder}/`)) return false;
    return !(this.isTracked(folder) && existsSync(join(this.#top, this.#lead, folder, ".git")));
  }

  /** Whether a scan covers the untracked files of a folder too. */
  isScanned(folder: string): boolean {
    let isTrackedOnly = false;
    for (const each of [...foldersAbove(folder), folder]) {
      if (isLinkedWorktree(join(this.#top, this.#lead, each))) return false;
      isTrackedOnly = this.isTrackedOnly(each, isTrackedOnly);
    }
    return !isTrackedOnly;
  }

  /** Reads a folder's rules. Giving all the `names` in the folder saves looking for git's files on disk. */
  enter(prefix: string, names?: string[]): void {
    this.#folder(this.#lead + prefix, names);
  }

  #folder(prefix: string, names?: string[]): Folder {
    let folder = this.#folders.get(prefix);
    if (!folder) {
      const has = (name: string) => names?.includes(name) ?? existsSync(join(this.#top, prefix, name));
      folder = prefix === "" ? this.#repositoryAt("") : this.#inherited(prefix, has(".git"));
      if (!folder.isMatched && (this.#storedRules || has(".gitignore"))) {
        const own = this.#parse(prefix, this.#gitignoreIn(prefix), folder.repository.ignoreCase);
        folder.rules = [...own, ...folder.rules];
      }
      this.#folders.set(prefix, folder);
    }
    return folder;
  }

  /** Returns a folder without the rules of its own `.gitignore`. */
  #inherited(prefix: string, hasGit: boolean): Folder {
    const parent = this.#folder(parentOf(prefix));
    const { repository, rules } = parent;
    const isMatched = isMatchedIn(parent, prefix);
    if (hasGit && (!isMatched || repository.tracked().has(prefix.slice(repository.prefix.length, -1))))
      return this.#repositoryAt(prefix);
    const inside = isMatched ? [] : rules.map((each) => reincluding(prefix, each, repository.ignoreCase));
    return { repository, rules: inside, isMatched };
  }

  /** Returns the top folder of a repository. No rule of an enclosing repository applies in it. */
  #repositoryAt(prefix: string): Folder {
    const top = join(this.#top, prefix);
    const git = this.#storedRules ? undefined : ifReadable(() => gitFolders(top));
    const { excludesFile, ignoreCase, hashBytes } = ignoreSettings(top, git, this.#workspace);
    const files = git ? [join(git.shared, "info", "exclude"), excludesFile] : [excludesFile];
    const rules = files.flatMap((file) => this.#parse(prefix, readGitFile(file), ignoreCase));
    this.checksum = crc32(`repository ${prefix} ${ignoreCase}`, this.checksum);
    let paths: TrackedPaths | undefined;
    const tracked = () => {
      paths ??= new TrackedPaths(git ? this.#readIndex(git.own, hashBytes) : [], ignoreCase);
      return paths;
    };
    return { repository: { prefix, ignoreCase, tracked }, rules, isMatched: false };
  }

  #readIndex(gitFolder: string, hashBytes: number): string[] {
    try {
      return readIndex(gitFolder, hashBytes);
    } catch (error) {
      if (!(error instanceof RangeError) && errno(error) === undefined) throw error;
      const message = `Could not read git's index in ${gitFolder}: ${messageOf(error)}. Until git can read it, tracked files that match an ignore rule count as ignored.`;
      this.#workspace.home.warn({ code: "skipped", message });
      return [];
    }
  }

  /** Reads a folder's `.gitignore`, unless it is too large or is a link, which git does not follow. */
  #gitignoreIn(prefix: string): Buffer | undefined {
    if (this.#storedRules) return this.#storedRules(`${prefix}.gitignore`);
    const file = join(this.#top, prefix, ".gitignore");
    const stats = ifReadable(() => ifPresent(() => lstatSync(file)));
    return stats?.isFile() && stats.size <= MAX_RULE_BYTES ? readGitFile(file) : undefined;
  }

  #parse(prefix: string, bytes: Buffer | undefined, ignorecase: boolean): RuleSet[] {
    if (!bytes) return [];
    // Most repositories have an `info/exclude` with only comments, which need not be tried on every folder.
    const text = new TextDecoder().decode(bytes);
    if (!/^[^#\r\n]/m.test(text)) return [];
    this.checksum = crc32(`rules ${prefix}\0${text}`, this.checksum);
    return [{ prefix, set: ignore({ ignorecase, allowRelativePaths: true }).add(text) }];
  }
}
