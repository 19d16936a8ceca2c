import type { Settings } from "../config/settings.js";
import type { Draft } from "../model/records.js";
import type { ToolNames } from "../sessions/tool-names.js";
import { BlobBatch, keepingBlobs } from "../storage/blobs.js";
import { toJsonText } from "../storage/codec.js";
import type { Home } from "../storage/home.js";
import { copyArtifact } from "./copies.js";
import { type Offloader, offload } from "./offload.js";

interface Offloading {
  settings: Settings;
  tools: ToolNames;
  /** An ephemeral session's blobs, which are never committed. */
  memory: BlobBatch | undefined;
  /** Where readable copies go, if anywhere. */
  project: { root: string; workdir: string } | undefined;
}

/** A deep copy, as it would be stored. */
export const copied = (drafts: Draft[]): Draft[] => JSON.parse(toJsonText(drafts));

/** Moves long output into blobs, makes those durable, and then calls `append` with what is left. */
export function appendOffloaded<T>(
  home: Home,
  drafts: Draft[],
  { settings, tools, memory, project }: Offloading,
  append: (stored: Draft[]) => T,
): T | Promise<T> {
  const blobs = memory ?? new BlobBatch(home);
  const offloader: Offloader = { settings, store: blobs.add, toolOf: tools.of };
  if (!memory && project) offloader.copy = (blob, bytes) => copyArtifact(home, project, blob, bytes);
  const stored = drafts.map((draft) => {
    tools.note(draft);
    return offload(draft, offloader);
  });
  if (memory || !stored.some((draft) => draft.blobs)) return append(stored);
  // The caller may change its objects while the blobs are flushed.
  const kept = copied(stored);
  return keepingBlobs(home, async () => {
    await blobs.commit();
    return append(kept);
  });
}
