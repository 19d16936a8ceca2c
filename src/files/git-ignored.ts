/** Decides which checkpointed files git ignores. A backup push does not upload their versions. */
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../config/settings.js";
import { tryReadBlob } from "../storage/blobs.js";
import { ifPresent, ifReadable } from "../storage/files.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { gitFolders } from "../workspaces/git.js";
import { Baseline } from "./baseline.js";
import { type FileState, foldersAbove, type LedgerEntry, type LedgerRecord } from "./entries.js";
import { isIgnored, parseRules, type Rules, rulesOnDisk } from "./ignore-rules.js";

export type IgnoreTest = (path: string) => boolean;

const ENV_FILE = /(?:^|\/)\.env(?:\.(?!example|sample|template)[^/]+)?$/;
const WITHHELD = "git ignores it, so its versions stayed on the machine that pushed them";

function rulesOfFile(path: string): Rules {
  const bytes = ifReadable(() => ifPresent(() => statSync(path).isFile() && readFileSync(path)));
  return bytes ? [parseRules("", bytes)] : [];
}

/** Builds a test. `rulesAt` returns a folder's rules, given its parent's. `outer` applies everywhere. */
function ignoreTest(rulesAt: (prefix: string, above: Rules) => Rules, outer: Rules): IgnoreTest {
  const byFolder = new Map<string, Rules>();
  return (path) => {
    let rules: Rules = [];
    for (const prefix of ["", ...foldersAbove(path).map((folder) => `${folder}/`)]) {
      if (prefix !== "" && isIgnored([...rules, ...outer], prefix)) return true;
      rules = byFolder.get(prefix) ?? rulesAt(prefix, rules);
      byFolder.set(prefix, rules);
    }
    return isIgnored([...rules, ...outer], path);
  };
}

/** Returns a test that uses the project's current `.gitignore` files and `info/exclude`. */
export function projectIgnoreTest(root: string, userRules: Rules = []): IgnoreTest {
  const git = ifReadable(() => gitFolders(root));
  const excluded = git ? rulesOfFile(join(git.shared, "info", "exclude")) : [];
  return ignoreTest((prefix, above) => rulesOnDisk(root, prefix, above), [...excluded, ...userRules]);
}

/** Returns the paths for which an entry stores a file's content or a link's target. */
export function capturedPaths(entry: LedgerEntry): string[] {
  const files: { path: string; before: FileState; after?: FileState }[] =
    "files" in entry ? entry.files : entry.type === "begin" ? (entry.watched ?? []) : [];
  return files.flatMap(({ path, before, after }) => (hasContent(before) || hasContent(after) ? [path] : []));
}

const hasContent = (state?: FileState) => state?.kind === "file" || state?.kind === "link";

/** Reads the user's global ignore file. Its path is a git setting, so git is asked if it is installed. */
async function userIgnoreRules(folder: string, userHome: string, env: Env): Promise<Rules> {
  const { spawnSync } = await import("node:child_process");
  const git = spawnSync("git", ["config", "--path", "core.excludesFile"], {
    cwd: existsSync(folder) ? folder : undefined,
    env: { PATH: process.env.PATH, ...env },
    encoding: "utf8",
    windowsHide: true,
  });
  const usual = join(env.XDG_CONFIG_HOME || join(userHome, ".config"), "git", "ignore");
  return rulesOfFile(git.stdout?.trim() || usual);
}

/** Returns a test for a missing project, from the `.gitignore` files in its last scan and checkpoints. */
function storedIgnoreTest(
  home: Home,
  baseline: Baseline | undefined,
  records: LedgerRecord[],
  userRules: Rules,
): IgnoreTest {
  const blobs = new Map<string, string>();
  const note = (path: string, state: FileState) => {
    if (state.kind === "file" && /(?:^|\/)\.gitignore$/.test(path)) blobs.set(path, state.blob);
  };
  for (const record of records)
    if ("files" in record) for (const { path, after } of record.files) note(path, after);
  if (baseline) for (const [index, path] of baseline.paths.entries()) note(path, baseline.state(index));
  return ignoreTest((prefix, above) => {
    const blob = blobs.get(`${prefix}.gitignore`);
    const bytes = blob && tryReadBlob(home, blob);
    return Buffer.isBuffer(bytes) ? [parseRules(prefix, bytes), ...above] : above;
  }, userRules);
}

/**
 * Returns a test for whether a record's version of a file must not be uploaded: git ignored the file then, or
 * does now. `ifUnknown` applies if the record lacks `ignored` and the project's rules are gone.
 */
export async function withholdingTest(
  workspace: { home: Home; id: string; root: string | undefined; userHome: string; env: Env },
  records: LedgerRecord[],
  ifUnknown: "withhold" | "keep",
): Promise<(record: LedgerRecord, path: string) => boolean> {
  const { home, id, root = "", userHome, env } = workspace;
  const userRules = await userIgnoreRules(root, userHome, env);
  const isPresent = existsSync(root);
  const baseline = isPresent ? undefined : Baseline.load({ home: withoutWarnings(home), id });
  const isIgnoredNow = isPresent
    ? projectIgnoreTest(root, userRules)
    : storedIgnoreTest(home, baseline, records, userRules);
  const ignoredThen = new Map(records.map(({ seq, ignored }) => [seq, ignored && new Set(ignored)]));
  const hasRules = isPresent || baseline !== undefined;
  const isUnknown = (record: LedgerRecord) => !record.ignored && capturedPaths(record).length > 0;
  if (!hasRules && ifUnknown === "keep" && records.some(isUnknown)) {
    const message = `${root} is not on this machine, so which of its files git ignores cannot be told. Only the versions of its .env files count as ignored. For the rest, clone it, relink it and clean again.`;
    workspace.home.warn({ code: "secret", message, hint: "relink" });
  }
  const byDefault = (path: string) => !hasRules && (ifUnknown === "withhold" || ENV_FILE.test(path));
  return ({ seq }, path) => (ignoredThen.get(seq)?.has(path) ?? byDefault(path)) || isIgnoredNow(path);
}

/** Returns the record without its versions of these files, as if they had never been captured. */
export function withoutVersions(record: LedgerRecord, paths: Set<string>): LedgerRecord {
  // Two versions that are left out must still differ, and the stamp must say nothing of their content.
  const hide = (path: string, state: FileState, side: string): FileState =>
    paths.has(path) && hasContent(state)
      ? { kind: "unknown", reason: WITHHELD, stamp: `${side} ${record.seq}` }
      : state;
  const copy = { ...record };
  if ("files" in copy)
    copy.files = copy.files.map((file) => ({
      ...file,
      before: hide(file.path, file.before, "before"),
      after: hide(file.path, file.after, "after"),
    }));
  if (copy.type === "begin")
    copy.watched = copy.watched?.map((file) => ({ ...file, before: hide(file.path, file.before, "before") }));
  return copy;
}
