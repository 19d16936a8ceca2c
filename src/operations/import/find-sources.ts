/** Finds the transcripts in a folder, and the subagent transcripts that belong to a session. */
import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isBlobHash } from "../../model/validate.js";
import { ifPresent } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import { recognizeAs } from "./detect.js";
import type { SiblingFiles } from "./sibling-files.js";
import type { ForeignSource } from "./source.js";

/** Folders to skip. `.children` is imported with its export. The others are large and have no sessions. */
const PASSED_OVER = /^(?:\.git|node_modules|tool-results)$|\.children$/;
const SIDECAR =
  /\.(?:meta\.json|import\.json|original-\d+|usage\.jsonl|bundle\.json|torn|notes|db-wal|db-shm)$/;

const isStore = (names: string[]) =>
  names.includes("sessions") && (names.includes("store.log") || names.includes("workspaces"));

/** Yields the files that could be transcripts, in a fixed order. Does not follow symlinks to folders. */
export function* candidateFiles(folder: string, deep = true): Generator<string> {
  const entries = ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  // In a turnlog store, search only `sessions`: its other logs would look like transcripts too.
  if (isStore(entries.map(({ name }) => name))) return yield* candidateFiles(join(folder, "sessions"), false);
  const folders: string[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) {
      if (deep && !PASSED_OVER.test(entry.name)) folders.push(path);
    } else if (!SIDECAR.test(entry.name) && !isBlobHash(entry.name)) {
      if (entry.isFile() || statSync(path, { throwIfNoEntry: false })?.isFile()) yield path;
    }
  }
  for (const inner of folders) yield* candidateFiles(inner);
}

/** Returns the subagent transcripts that the agent keeps near a session's file. */
export async function childSources(
  home: Home,
  parent: ForeignSource,
  siblings: SiblingFiles,
): Promise<ForeignSource[]> {
  const { reader, identity, path, file } = parent;
  if (identity.parentKey !== undefined) return [];
  const children: ForeignSource[] = [];
  for (const { folder, prefix, deep } of reader.children?.(file.stem, identity) ?? []) {
    for (const candidate of candidateFiles(join(dirname(path), folder), deep)) {
      const child =
        basename(candidate).startsWith(prefix) &&
        (await recognizeAs(home, candidate, siblings, [reader.source]));
      if (child && child.kind === "foreign" && child.identity.parentKey === identity.sourceId)
        children.push(child);
    }
  }
  return children;
}
