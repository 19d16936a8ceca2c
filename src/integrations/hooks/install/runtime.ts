/**
 * Copies turnlog into the store for hooks to run. A package fetched by a runner such as npx disappears when
 * the runner's cache is cleared, and the hooks would then stop silently.
 *
 *     runtime/<digest>/    the command, and the packages that are not bundled into it
 *     runtime/current      a link to the copy in use, so that an upgrade changes no agent's settings
 *
 * Windows cannot replace a link to a folder in one step. There, `current` is a folder whose one script loads
 * the copy in use.
 */

import { createHash } from "node:crypto";
import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import type { Env } from "../../../config/settings.js";
import { TurnlogError } from "../../../model/errors.js";
import {
  flushFolder,
  ifPresent,
  isTemporary,
  removeTree,
  temporaryIn,
  writeAtomically,
} from "../../../storage/files.js";
import { acquire, holding } from "../../../storage/lock.js";
import type { OwnPaths } from "../../../workspaces/own-paths.js";

/** The packages that bin/build.mjs leaves out of the bundle. */
const NATIVE = ["@photostructure/sqlite", "fs-native-extensions"];
/** Matches the cache folders of npx, pnpm dlx, yarn dlx and bunx. */
const CACHE = /[\\/](?:_npx|dlx|dlx-\w+|bunx-[^\\/]+)[\\/]/;
const CURRENT = "current";

export const packageRoot = (): string =>
  dirname(createRequire(import.meta.url).resolve("turnlog/package.json"));
export const scriptIn = (root: string): string => join(root, "bin", "turnlog.js");
export const keptRoot = (paths: OwnPaths): string => join(paths.runtime, CURRENT);

/** Whether turnlog runs from a temporary place: a runner's cache, or a project's `node_modules` via `npx`. */
export const isTransient = (root: string, env: Env): boolean =>
  CACHE.test(root) || (env.npm_command === "exec" && /[\\/]node_modules[\\/]/.test(root));

/**
 * Whether a native package's file is needed at run time. Nine tenths of the files are not: they are sources,
 * types, and binaries for other platforms.
 */
function isNeeded(path: string): boolean {
  const platform = /(?:^|[\\/])prebuilds[\\/]([^\\/]+)/.exec(path)?.[1];
  if (platform) return platform.startsWith(process.platform) && platform.includes(process.arch);
  return /\.(?:[cm]?js|json|node)$|licen[cs]e[^\\/]*$/i.test(path);
}

/** Lists files recursively, except nested packages and the bytecode cache, which the command rebuilds. */
function* filesIn(folder: string): Generator<string> {
  for (const name of readdirSync(folder).sort()) {
    const path = join(folder, name);
    if (!statSync(path).isDirectory()) yield path;
    else if (name !== "node_modules" && name !== "bytecode") yield* filesIn(path);
  }
}

/** Lists the files of a package and its dependencies, nested so that their versions cannot clash. */
function* packageFiles(
  name: string,
  dependent: string,
  within: string,
): Generator<[from: string, to: string]> {
  const folders = createRequire(join(dependent, "package.json")).resolve.paths(name) ?? [];
  const found = folders.map((folder) => join(folder, name)).find((folder) => existsSync(folder));
  if (!found)
    throw new TurnlogError("not_found", `${name} is missing from ${dependent}. Install turnlog again.`);
  const from = realpathSync(found);
  const to = join(within, "node_modules", name);
  for (const file of filesIn(from))
    if (isNeeded(relative(from, file))) yield [file, join(to, relative(from, file))];
  const { dependencies = {} } = JSON.parse(readFileSync(join(from, "package.json"), "utf8"));
  for (const inner of Object.keys(dependencies)) yield* packageFiles(inner, from, to);
}

function readRuntime(root: string): Map<string, Buffer> {
  const own = [
    join(root, "package.json"),
    join(root, "bin", "package.json"),
    scriptIn(root),
    ...filesIn(join(root, "dist", "cli")),
  ];
  return new Map([
    ...own.map((file) => [relative(root, file), readFileSync(file)] as const),
    ...NATIVE.flatMap((name) => [...packageFiles(name, root, "")]).map(
      ([from, to]) => [to, readFileSync(from)] as const,
    ),
  ]);
}

/** Points `current` at the copy named `digest`. Returns the name of the copy that was in use. */
function switchLink(paths: OwnPaths, digest: string): string | undefined {
  const previous = ifPresent(() => readlinkSync(keptRoot(paths)));
  if (previous === digest) return previous;
  const link = temporaryIn(paths.runtime);
  symlinkSync(digest, link);
  renameSync(link, keptRoot(paths));
  flushFolder(paths.runtime);
  return previous;
}

/** Does the job of `switchLink` on Windows. */
function switchScript(paths: OwnPaths, digest: string): string | undefined {
  const script = scriptIn(keptRoot(paths));
  const previous = ifPresent(() => readFileSync(script, "utf8"))?.match(/[0-9a-f]{12}/)?.[0];
  writeAtomically(join(dirname(script), "package.json"), '{ "type": "commonjs" }\n', { flush: true });
  writeAtomically(script, `require("../../${digest}/bin/turnlog.js");\n`, { flush: true });
  return previous;
}

/** Copies turnlog into the store, then switches the `current` link. A rerun repairs a damaged copy. */
export function keepRuntime(root: string, paths: OwnPaths): Promise<void> {
  return holding(acquire(paths.runtimeLock, { what: paths.runtime }), () => {
    const files = readRuntime(root);
    const hash = createHash("sha256");
    for (const [path, bytes] of files) hash.update(`${path}\0${bytes.length}\0`).update(bytes);
    const digest = hash.digest("hex").slice(0, 12);
    for (const [path, bytes] of files) {
      const copy = join(paths.runtime, digest, path);
      if (!ifPresent(() => readFileSync(copy))?.equals(bytes)) writeAtomically(copy, bytes, { flush: true });
    }

    const previous = (process.platform === "win32" ? switchScript : switchLink)(paths, digest);
    if (previous === digest) return;
    // Keep the previous copy, since a hook that is running now may still load a file from it.
    for (const name of readdirSync(paths.runtime)) {
      if ((/^[0-9a-f]{12}$/.test(name) || isTemporary(name)) && name !== digest && name !== previous)
        removeTree(join(paths.runtime, name));
    }
  });
}
