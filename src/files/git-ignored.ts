/** Decides which checkpointed files git ignores. A backup push does not upload their versions. */
import { existsSync } from "node:fs";
import { tryReadBlob } from "../storage/blobs.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { Baseline } from "./baseline.js";
import type { FileState, LedgerEntry, LedgerRecord } from "./entries.js";
import type { GitUser } from "./git/config.js";
import { IgnoreRules } from "./ignore-rules.js";

type IgnoreTest = (path: string) => boolean;
type Project = GitUser & { home: Home; root: string };

const ENV_FILE = /(?:^|\/)\.env(?:\.(?!example|sample|template)[^/]+)?$/;
const WITHHELD = "git ignores it, so its versions stayed on the machine that pushed them";

/** Returns the paths for which an entry stores a file's content or a link's target. */
export function capturedPaths(entry: LedgerEntry): string[] {
  const files: { path: string; before: FileState; after?: FileState }[] =
    "files" in entry ? entry.files : entry.type === "begin" ? (entry.watched ?? []) : [];
  return files.flatMap(({ path, before, after }) => (hasContent(before) || hasContent(after) ? [path] : []));
}

const hasContent = (state?: FileState) => state?.kind === "file" || state?.kind === "link";

function presentIgnoreTest(project: Project): IgnoreTest {
  const rules = new IgnoreRules(project);
  return (path) => rules.ignores(path);
}

/**
 * Returns an ignore test for a project whose folder is gone. The test uses the `.gitignore` files that the
 * project's last scan and its checkpoints saved.
 */
function storedIgnoreTest(
  project: Project,
  baseline: Baseline | undefined,
  records: LedgerRecord[],
): IgnoreTest {
  const blobs = new Map<string, string>();
  const note = (path: string, state: FileState) => {
    if (state.kind === "file" && /(?:^|\/)\.gitignore$/.test(path)) blobs.set(path, state.blob);
  };
  for (const record of records)
    if ("files" in record) for (const { path, after } of record.files) note(path, after);
  if (baseline) for (const [index, path] of baseline.paths.entries()) note(path, baseline.state(index));
  const rules = new IgnoreRules(project, (path) => {
    const blob = blobs.get(path);
    const bytes = blob && tryReadBlob(project.home, blob);
    return Buffer.isBuffer(bytes) ? bytes : undefined;
  });
  return (path) => baseline?.ignoring.matched.get(path) ?? rules.matches(path);
}

/**
 * Returns a test for whether a record's version of a file must not be uploaded: git ignored the file then, or
 * does now. `ifUnknown` decides if the record has no `ignored` list and the project's rules are gone, but
 * `.env` files are withheld even with "keep".
 */
export function withholdingTest(
  workspace: GitUser & { home: Home; id: string; root: string | undefined },
  records: LedgerRecord[],
  ifUnknown: "withhold" | "keep",
): (record: LedgerRecord, path: string) => boolean {
  const { home, id, root = "", userHome, env } = workspace;
  const project = { home, root, userHome, env };
  const isPresent = existsSync(root);
  const baseline = isPresent ? undefined : Baseline.load({ home: withoutWarnings(home), id });
  const isIgnoredNow = isPresent ? presentIgnoreTest(project) : storedIgnoreTest(project, baseline, records);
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
