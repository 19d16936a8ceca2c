import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, TurnlogError } from "../model/errors.js";

/** The file of a thread's code, which lies beside the module `from` unless a bundler has left it out. */
export function workerEntry(from: string | undefined, name: string): string | undefined {
  const here = from?.startsWith("file:") ? fileURLToPath(from) : (from ?? "");
  const path = join(dirname(here), name + extname(here));
  return path.endsWith("js") && existsSync(path) ? path : undefined;
}

/** In a CommonJS bundle, `import.meta` is empty. */
const here = (): string => import.meta.url ?? __filename;

/** The `node_modules` folders in which the package is looked for, nearest first. */
const foldersFor = (name: string): string[] => createRequire(here()).resolve.paths(name) ?? [];

/** Packages that are loaded from `node_modules` at the moment they are needed. Bundlers and file tracers do not see them. */
export function requireInstalled<Package>(name: string): Package {
  try {
    return createRequire(here())(name);
  } catch (cause) {
    if (Object(cause).code !== "MODULE_NOT_FOUND") throw cause;
    throw new TurnlogError(
      "io",
      `turnlog needs the package ${name}, which is missing or incomplete in the node_modules of ${here()}. ` +
        "Install turnlog again. If this is a bundle or a standalone build, ship that package with it: see turnlog's docs/building/shipping.md.",
      { cause },
    );
  }
}

/**
 * The addon for locks calls libuv functions that Deno lacks, as Bun did before 1.5. Such a call ends the
 * process and cannot be caught, so these runtimes are refused before any addon is loaded.
 */
function checkRuntime(): void {
  const { deno, bun } = process.versions;
  const isOldBun = bun !== undefined && bun.localeCompare("1.5", "en", { numeric: true }) < 0;
  if (deno === undefined && !isOldBun) return;
  throw new TurnlogError(
    "io",
    `turnlog cannot run on ${deno ? `Deno ${deno}` : `Bun ${bun}`}, which lacks libuv functions that its file locks need. ` +
      "Run this program with Node.js, or with Bun 1.5 or later.",
  );
}

/**
 * Loads a package's prebuilt binary itself. The packages' own loaders take about 10 ms each, a fifth of
 * what a search or a hook may take in all. Their versions are pinned, so the file's name is known.
 * Gives nothing if that file is missing or does not suit this system, and the caller then asks the package.
 */
export function loadPrebuilt<Addon>(name: string, file: string): Addon | undefined {
  checkRuntime();
  const installed = foldersFor(name)
    .map((folder) => join(folder, name))
    .find((folder) => existsSync(folder));
  const path = installed && join(installed, "prebuilds", `${process.platform}-${process.arch}`, file);
  if (!path || !existsSync(path) || existsSync("/etc/alpine-release")) return undefined;
  try {
    return requireInstalled(path);
  } catch (error) {
    if (Object(error).code !== "ERR_DLOPEN_FAILED") throw error;
    return undefined;
  }
}

/** The package's own loader, which also finds a binary for another C library, or one that was built here. */
export function loadPackage<Package>(name: string): Package {
  checkRuntime();
  try {
    return requireInstalled(name);
  } catch (cause) {
    if (cause instanceof TurnlogError) throw cause;
    const [reason] = messageOf(Object(cause).cause ?? cause).split("\n");
    const advice =
      "It may need a newer C library, or a standalone build may have left out its prebuilds folder. " +
      `Install turnlog again, or build the package here with: npm rebuild ${name} --build-from-source`;
    throw new TurnlogError(
      "io",
      `The native package ${name} does not load on this system (${reason}). ${advice}`,
      { cause },
    );
  }
}
