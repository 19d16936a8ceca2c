/** Finding, measuring and removing turnlog's own files. */
import { lstatSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isBlobHash } from "../model/validate.js";
import { flushFolders } from "../storage/async-fs.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workspaceLayout } from "../storage/layout.js";
import { readRegistry } from "../workspaces/registry.js";

export const sizeOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
export const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];

export const allBlobs = (home: Home): string[] =>
  namesIn(home.paths.blobs).flatMap((folder) => namesIn(join(home.paths.blobs, folder)).filter(isBlobHash));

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
