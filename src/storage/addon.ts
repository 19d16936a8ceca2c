import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { messageOf, TurnlogError } from "../model/errors.js";

/**
 * Loads a package's prebuilt binary itself. The packages' own loaders take about 10 ms each, a fifth of
 * what a search or a hook may take in all. Their versions are pinned, so the file's name is known.
 * Gives nothing if that file is missing or does not suit this system, and the caller then asks the package.
 */
export function loadPrebuilt<Addon>(name: string, file: string): Addon | undefined {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? [];
  const installed = folders.map((folder) => join(folder, name)).find((folder) => existsSync(folder));
  const path = installed && join(installed, "prebuilds", `${process.platform}-${process.arch}`, file);
  if (!path || !existsSync(path) || existsSync("/etc/alpine-release")) return undefined;
  try {
    return createRequire(import.meta.url)(path);
  } catch (error) {
    if (Object(error).code !== "ERR_DLOPEN_FAILED") throw error;
    return undefined;
  }
}

/** The package's own loader, which also finds a binary for another C library, or one that was built here. */
export function loadPackage<Package>(name: string): Package {
  try {
    return createRequire(import.meta.url)(name);
  } catch (cause) {
    const [reason] = messageOf(Object(cause).cause ?? cause).split("\n");
    const advice = `It may need a newer C library. Install turnlog again, or build the package here with: npm rebuild ${name} --build-from-source`;
    throw new TurnlogError(
      "io",
      `The native package ${name} does not load on this system (${reason}). ${advice}`,
      { cause },
    );
  }
}
