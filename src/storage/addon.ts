import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/**
 * Loads a package's prebuilt binary itself. The packages' own loaders take about 10 ms each, a fifth of
 * what a search or a hook may take in all. Their versions are pinned, so the file's name is known.
 * Gives nothing if this platform has no such file, and the caller then asks the package.
 */
export function loadPrebuilt<Addon>(name: string, file: string): Addon | undefined {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? [];
  const installed = folders.map((folder) => join(folder, name)).find((folder) => existsSync(folder));
  const path = installed && join(installed, "prebuilds", `${process.platform}-${process.arch}`, file);
  // Alpine's C library needs another binary, which only the package knows how to choose.
  if (!path || !existsSync(path) || existsSync("/etc/alpine-release")) return undefined;
  return createRequire(import.meta.url)(path);
}
