import { relative } from "node:path";
import type { Settings } from "../../config/settings.js";
import { errno, messageOf } from "../../model/errors.js";
import type { Draft } from "../../model/records.js";
import { BlobBatch, keepingBlobs } from "../../storage/blobs.js";
import { toJsonText } from "../../storage/codec.js";
import { writeAtomically } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import { workspaceLayout } from "../../storage/layout.js";
import { makeOwnFolder } from "../../storage/own-folder.js";
import type { OpenTranscript } from "../open-transcript.js";
import type { ToolNames } from "../tool-names.js";
import { artifactId } from "./envelope.js";
import { type Offloader, offload } from "./offload.js";

interface Offloading {
  settings: Settings;
  tools: ToolNames;
  transcript: Pick<OpenTranscript, "addBlob">;
  /** The workspace that gets readable copies of the long outputs, if any. */
  project: { root: string; workdir: string } | undefined;
}

/**
 * Copies an artifact (a long tool output) into the workspace, where the agent's own tools can read it, and
 * returns its path from `workdir`. The blob is the original, so a failed copy is only a warning.
 */
function copyArtifact(
  home: Home,
  where: { root: string; workdir: string },
  blob: string,
  bytes: Uint8Array,
): string | undefined {
  const paths = workspaceLayout(where.root);
  const path = paths.artifact(artifactId(blob));
  try {
    if (!makeOwnFolder(home, where.root, paths.artifacts)) return undefined;
    writeAtomically(path, bytes, { flush: false });
    return relative(where.workdir, path);
  } catch (error) {
    if (errno(error) === undefined) throw error;
    home.warn({ code: "skipped", message: `Could not put a readable copy at ${path}: ${messageOf(error)}.` });
    return undefined;
  }
}

/** Deep-copies drafts through JSON, as storing them would. */
export const copied = <Given extends Draft>(drafts: Given[]): Given[] => JSON.parse(toJsonText(drafts));

/** Moves long output into blobs, makes the blobs durable, and then calls `append` with the smaller drafts. */
export function appendOffloaded<T>(
  home: Home,
  drafts: Draft[],
  { settings, tools, transcript: { addBlob }, project }: Offloading,
  append: (stored: Draft[]) => T,
): T | Promise<T> {
  const blobs = new BlobBatch(home);
  const offloader: Offloader = { settings, store: addBlob ?? blobs.add, toolOf: tools.of };
  if (!addBlob && project) offloader.copy = (blob, bytes) => copyArtifact(home, project, blob, bytes);
  const stored = drafts.map((draft) => {
    tools.note(draft);
    return offload(draft, offloader);
  });
  if (addBlob || !stored.some((draft) => draft.blobs)) return append(stored);
  // The caller may change its objects while the blobs are flushed.
  const kept = copied(stored);
  return keepingBlobs(home, async () => {
    await blobs.commit();
    return append(kept);
  });
}
