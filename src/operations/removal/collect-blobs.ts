/** Removes the blobs that nothing refers to. This is safe while writers and hooks are running. */

import { join } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { isBlobHash } from "../../model/validate.js";
import { artifactId } from "../../sessions/artifacts/envelope.js";
import { unknownFiles } from "../../sessions/files.js";
import { removeFiles } from "../../storage/async-fs.js";
import { allBlobs, removeBlobs, StoredBlobs } from "../../storage/blobs.js";
import { namesIn } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import { workspaceLayout } from "../../storage/layout.js";
import { acquire, holding } from "../../storage/lock.js";
import { workspacesWith } from "../../workspaces/registry.js";
import { type Exclusions, References } from "./references.js";

/** How long to wait for the blobs lock. Writers share it briefly, but an import holds it for a whole file. */
const WAIT_MS = 120_000;

export interface Freed {
  blobs: number;
  bytes: number;
}

export interface Collection {
  /** The hashes of the blobs to consider. By default, every blob. */
  among?: Iterable<string>;
  /** Items to treat as gone. If given, the blobs that would be freed are counted, and none is removed. */
  preview?: Exclusions;
  /** Also remove the blobs that only packed sessions refer to. Every blob in `among` must be in a pack. */
  packed?: true;
  /** Continue even if a log is damaged. Blobs whose hashes are still legible in the damage are kept. */
  force?: boolean;
  onProgress?(done: number, total: number): void;
}

function checkWhole(home: Home, { damaged }: References): void {
  const [unknown] = unknownFiles(home);
  if (unknown) {
    const message = `No blob was removed: turnlog cannot read ${unknown}, which may be a transcript that needs them. Put it back as it was, or move it out of that folder.`;
    throw new TurnlogError("conflict", message, { hint: "force-gc" });
  }
  const [log] = damaged.values();
  if (!log) return;
  throw new TurnlogError(
    "conflict",
    `No blob was removed: ${log.path} is damaged, and what it lost may refer to any of them.`,
    { hint: log.sessionId ? { to: "repair", id: log.sessionId } : "force-gc" },
  );
}

export async function collectBlobs(
  home: Home,
  { among, preview, packed, force, onProgress }: Collection,
): Promise<Freed> {
  const candidates = among ? [...among].filter(isBlobHash) : allBlobs(home);
  if (candidates.length === 0) return { blobs: 0, bytes: 0 };
  const references = new References(home, { ...preview, packed }).update(onProgress);
  const unreachable = () => {
    if (!force) checkWhole(home, references);
    const stored = new StoredBlobs(home);
    const found = candidates.filter((hash) => !references.blobs.has(hash) && stored.has(hash));
    return { found, blobs: found.length, bytes: stored.sizeOf(found) };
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
    // Remove the copies in projects' `.turnlog` folders first, since a copy is found only through its blob.
    await removeFiles(copies);
    await removeBlobs(home, found);
    return freed;
  });
}
