/** Removing blobs that nothing refers to. It is safe beside running writers and hooks. */
import { existsSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { artifactId } from "../artifacts/envelope.js";
import { TurnlogError } from "../model/errors.js";
import { isBlobHash } from "../model/validate.js";
import { flushFolders } from "../storage/aside.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workspaceLayout } from "../storage/layout.js";
import { acquire, holding } from "../storage/lock.js";
import { readRegistry } from "../workspaces/registry.js";
import { References, type Without } from "./references.js";

/** A writer holds the lock, shared, for a moment at a time, and an import for a whole file. */
const WAIT_MS = 120_000;

export interface Freed {
  blobs: number;
  bytes: number;
}

export interface Collection {
  /** Look only at these. By default, at every blob. */
  among?: Iterable<string>;
  /** Only count, as if these were gone already. */
  preview?: Without;
  /** Go on although a log is damaged. Hashes that can still be made out in the damage are kept. */
  force?: boolean;
  onProgress?(done: number, total: number): void;
}

export const sizeOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
export const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];

export const allBlobs = (home: Home): string[] =>
  namesIn(home.paths.blobs).flatMap((folder) => namesIn(join(home.paths.blobs, folder)).filter(isBlobHash));

function checkWhole({ damaged }: References): void {
  const [log] = damaged.values();
  if (!log) return;
  const advice = log.sessionId
    ? `Mend it first: turnlog --repair-session ${log.sessionId}`
    : "To set the damage aside and go on: turnlog --gc --force";
  throw new TurnlogError(
    "conflict",
    `No blob was removed: ${log.path} is damaged, and what it lost may refer to any of them. ${advice}`,
  );
}

/** The workspaces that have this folder in `.turnlog`. One that a repository has made a link is not turnlog's. */
export function workspacesWith(home: Home, inner: "artifacts" | "handoffs", others: string[] = []): string[] {
  return [...new Set([...readRegistry(home).paths.values(), ...others])].filter((root) => {
    const paths = workspaceLayout(root);
    return [paths.folder, paths[inner]].every((path) => ifPresent(() => lstatSync(path))?.isDirectory());
  });
}

/** Removes files for good: a power cut does not bring them back. */
export async function removeFiles(paths: string[]): Promise<void> {
  const folders = new Set<string>();
  for (const path of paths.filter((each) => lstatSync(each, { throwIfNoEntry: false }))) {
    rmSync(path, { force: true });
    folders.add(dirname(path));
  }
  await flushFolders(folders);
}

export async function collectBlobs(
  home: Home,
  { among, preview, force, onProgress }: Collection,
): Promise<Freed> {
  const candidates = among ? [...among].filter(isBlobHash) : allBlobs(home);
  if (candidates.length === 0) return { blobs: 0, bytes: 0 };
  const references = new References(home, preview).update(onProgress);
  const unreachable = () => {
    if (!force) checkWhole(references);
    const found = candidates.filter(
      (hash) => !references.blobs.has(hash) && existsSync(home.paths.blob(hash)),
    );
    return {
      found,
      blobs: found.length,
      bytes: found.reduce((sum, hash) => sum + sizeOf(home.paths.blob(hash)), 0),
    };
  };
  const { found: _, ...estimate } = unreachable();
  if (preview || estimate.blobs === 0) return estimate;

  // Whoever stores or copies a blob holds this lock, shared, until the reference to it is durable.
  return holding(acquire(home.paths.blobsLock, { what: "the store's blobs", waitMs: WAIT_MS }), async () => {
    references.update();
    const { found, ...freed } = unreachable();
    const ids = new Set(found.map((hash) => `${artifactId(hash)}.txt`));
    const copies = workspacesWith(home, "artifacts")
      .map(workspaceLayout)
      .flatMap(({ artifacts }) =>
        namesIn(artifacts).flatMap((name) => (ids.has(name) ? join(artifacts, name) : [])),
      );
    // Copies first, since they are found by their blobs.
    await removeFiles(copies);
    await removeFiles(found.map(home.paths.blob));
    return freed;
  });
}
