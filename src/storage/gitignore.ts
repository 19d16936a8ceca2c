import { existsSync } from "node:fs";
import { writeAtomically } from "./files.js";
import type { Home } from "./home.js";
import { OWN_NAMES } from "./layout.js";

/** A store may lie in a project or among dotfiles. Only its own names are listed, since its folder may be shared. */
export function keepFromGit({ paths }: Home): void {
  if (existsSync(paths.gitignore)) return;
  const rules = [...OWN_NAMES, ".gitignore"].map((name) => `/${name}\n`);
  writeAtomically(paths.gitignore, rules.join(""), { flush: false, staging: paths.staging });
}
