/** Packages that are loaded from `node_modules` at the moment they are needed. Bundlers and file tracers do not see them. */
import { createRequire } from "node:module";
import { TurnlogError } from "../model/errors.js";

/** In a CommonJS bundle, `import.meta` is empty. */
const here = (): string => import.meta.url ?? __filename;

/** The `node_modules` folders in which the package is looked for, nearest first. */
export const foldersFor = (name: string): string[] => createRequire(here()).resolve.paths(name) ?? [];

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
