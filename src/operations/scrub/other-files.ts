/** Lists and scrubs auxiliary files, such as diagnostics, in the store and in projects' `.turnlog`. */
import { closeSync, fdatasyncSync, openSync, readdirSync, readFileSync, writeSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type JsonObject, mapStrings } from "../../model/json.js";
import type { SecretFinder } from "../../model/text.js";
import { maskName } from "../../secrets/names.js";
import { cleanBytes } from "../../secrets/scrubbed.js";
import { sessionsFolder } from "../../sessions/files.js";
import { isSidecar } from "../../sessions/rewrite.js";
import { unreadableBatches } from "../../storage/batch-files.js";
import { FileView } from "../../storage/file-view.js";
import { flushFolder, ifPresent, isTemporary, removeFile, writeAtomically } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import { layout, workspaceLayout } from "../../storage/layout.js";
import { rewriteStoreLog, type StoreRecord } from "../../storage/store-log.js";
import { workspacesWith } from "../../workspaces/registry.js";

export interface OtherFile {
  /** `remnant`: bytes set aside by a crash or repair. `copy`: saved tool output. `registry`: `store.log`. */
  kind: "registry" | "remnant" | "log" | "sidecar" | "temporary" | "copy" | "handoff";
  path: string;
}

/** Yields the files in a folder, without following symbolic links. */
export function* filesUnder(folder: string, deep = true): Generator<string> {
  for (const entry of ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
    if (entry.isFile()) yield join(folder, entry.name);
    else if (deep && entry.isDirectory()) yield* filesUnder(join(folder, entry.name));
  }
}

/** Yields the files to search. `roots` adds the workspaces that are known only from their sessions. */
export function* otherFiles(home: Home, roots: string[]): Generator<OtherFile> {
  const { paths } = home;
  for (const folder of [sessionsFolder(home), paths.workspaces]) {
    for (const path of filesUnder(folder)) {
      if (/\.(?:torn|original-\d+)$/.test(path)) yield { kind: "remnant", path };
      else if (isSidecar(path) || path === paths.lookup(basename(dirname(path))))
        yield { kind: "sidecar", path };
    }
  }
  yield { kind: "remnant", path: paths.torn(paths.storeLog) };
  for (const path of unreadableBatches(home)) yield { kind: "remnant", path };
  for (const path of filesUnder(dirname(paths.diagnostics))) yield { kind: "log", path };
  for (const path of [paths.synced, paths.reported, ...filesUnder(paths.callers)])
    yield { kind: "sidecar", path };
  for (const path of filesUnder(paths.staging)) yield { kind: "temporary", path };
  for (const { artifacts } of workspacesWith(home, "artifacts", roots).map(workspaceLayout))
    for (const path of filesUnder(artifacts, false)) yield { kind: "copy", path };
  for (const { folder, handoff, handoffs } of workspacesWith(home, "handoffs", roots).map(workspaceLayout)) {
    for (const path of [...filesUnder(handoffs, false), ...filesUnder(folder, false)]) {
      if (isTemporary(basename(path))) yield { kind: "temporary", path };
      else if (path === handoff || dirname(path) === handoffs) yield { kind: "handoff", path };
    }
  }
}

/** Files are read in windows that overlap, so a secret of up to `OVERLAP` bytes is whole in one of them. */
const WINDOW = 8 * 1024 * 1024;
const OVERLAP = 64 * 1024;

/** Reads a file of any size as overlapping texts, with one character for each byte. */
export function* windowsOf(path: string): Generator<{ offset: number; text: string }> {
  const view = ifPresent(() => new FileView(path));
  if (!view) return;
  try {
    for (let offset = 0; offset < view.size; offset += WINDOW)
      yield { offset, text: view.bytes(offset, WINDOW + OVERLAP).toString("latin1") };
  } finally {
    view.close();
  }
}

/** Overwrites each secret with asterisks. No byte moves, so no lock is needed against an appending writer. */
function blankOut(path: string, find: SecretFinder): void {
  const fd = openSync(path, "r+");
  try {
    for (const { offset, text } of windowsOf(path))
      for (const [start, end] of find(text)) writeSync(fd, "*".repeat(end - start), offset + start);
    fdatasyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** The fields of a record in `store.log` that hold a project's path. */
export const PATH_FIELDS = ["path", "from", "workdir", "workspace"] as const;

function scrubRegistry(path: string, find: SecretFinder): Promise<void> {
  const cleanRecord = (record: StoreRecord) => {
    const fields = record as JsonObject;
    for (const field of PATH_FIELDS)
      if (fields[field]) fields[field] = mapStrings(fields[field], (name) => maskName(name, find));
    return record;
  };
  return rewriteStoreLog({ paths: layout(dirname(path)) }, cleanRecord, (bytes) => cleanBytes(bytes, find));
}

export async function scrubFile({ kind, path }: OtherFile, find: SecretFinder): Promise<void> {
  if (kind === "registry") return scrubRegistry(path, find);
  ifPresent(() => {
    if (kind === "remnant" || kind === "log") blankOut(path, find);
    else if (kind === "handoff") writeAtomically(path, cleanBytes(readFileSync(path), find), { flush: true });
    else {
      removeFile(path);
      flushFolder(dirname(path));
    }
  });
}
