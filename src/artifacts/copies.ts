import { relative } from "node:path";
import { errno, messageOf } from "../model/errors.js";
import { writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workspaceLayout } from "../storage/layout.js";
import { makeOwnFolder } from "../workspaces/own-folder.js";
import { artifactId } from "./envelope.js";

/**
 * Puts an artifact where the agent's own tools can read it, and gives its path from `workdir`. The blob
 * is the original, so a workspace that cannot be written costs only the path.
 */
export function copyArtifact(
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
