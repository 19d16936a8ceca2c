import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, TurnlogError } from "../model/errors.js";

/**
 * Returns the path of the worker script `name` beside the module `from`. Returns undefined if a bundler left
 * the script out, or if `from` is not compiled JavaScript.
 */
export function workerEntry(from: string | undefined, name: string): string | undefined {
  const here = from?.startsWith("file:") ? fileURLToPath(from) : (from ?? "");
  const path = join(dirname(here), name + extname(here));
  return path.endsWith("js") && existsSync(path) ? path : undefined;
}

/** Returns this module's location. In a CommonJS bundle, `import.meta` is empty. */
const here = (): string => import.meta.url ?? __filename;

/** Loads a package from `node_modules` on demand. Bundlers and file tracers cannot see this dependency. */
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

/** Whether this process runs on musl, as on Alpine. Without `/proc`, only Alpine is recognised. */
export function usesMusl(): boolean {
  if (process.platform !== "linux") return false;
  if (!existsSync("/proc/self/maps")) return existsSync("/etc/alpine-release");
  return /\/ld-musl-|-linux-musl\/libc\.so/.test(readFileSync("/proc/self/maps", "latin1"));
}

/**
 * Loads a package's prebuilt binary directly. The package's own loader takes about 10 ms, a fifth of the time
 * allowed for a search or a hook. The version is pinned, so the file's name is known. Returns undefined if
 * the file is missing or does not suit this system, and the caller then falls back on `loadPackage`.
 */
export function loadPrebuilt<Addon>(name: string, file: string): Addon | undefined {
  checkRuntime();
  const searched = createRequire(here()).resolve.paths(name) ?? [];
  const installed = searched.map((folder) => join(folder, name)).find((folder) => existsSync(folder));
  const path = installed && join(installed, "prebuilds", `${process.platform}-${process.arch}`, file);
  if (!path || !existsSync(path)) return undefined;
  try {
    return requireInstalled(path);
  } catch (error) {
    if (Object(error).code !== "ERR_DLOPEN_FAILED") throw error;
    return undefined;
  }
}

/** Loads a native package by its own loader, which also finds local builds and builds for another libc. */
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
