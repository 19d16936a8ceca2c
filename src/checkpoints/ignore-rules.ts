/** `.gitignore` files, read without git. */
import { existsSync, lstatSync, readFileSync } from "node:fs";
import ignore, { type Ignore } from "ignore";
import { errno } from "../model/errors.js";

const MAX_RULE_BYTES = 1024 * 1024;

/** Left out even where nothing says so: a tool made them, and can make them again. */
const DERIVED_FOLDERS = new Set([
  "node_modules",
  "__pycache__",
  ".venv",
  ".mypy_cache",
  ".pytest_cache",
  ".ruff_cache",
]);

export const isDerived = (folder: string): boolean => DERIVED_FOLDERS.has(folder);

/** The rules in force in a folder, innermost first. Each set applies to paths below its own `prefix`. */
export type Rules = { prefix: string; set: Ignore }[];

export function rulesIn(root: string, prefix: string, has: (name: string) => boolean, above: Rules): Rules {
  // A nested repository has rules of its own.
  const outer = has(".git") ? [] : above;
  if (!has(".gitignore")) return outer;
  const file = `${root}/${prefix}.gitignore`;
  try {
    const stats = lstatSync(file);
    if (!stats.isFile() || stats.size > MAX_RULE_BYTES) return outer;
    const set = ignore({ ignorecase: false, allowRelativePaths: true }).add(
      new TextDecoder().decode(readFileSync(file)),
    );
    return [{ prefix, set }, ...outer];
  } catch (error) {
    // Rules that cannot be read leave nothing out, which is the safe side.
    if (errno(error) === undefined) throw error;
    return outer;
  }
}

/** A folder's `path` ends in a slash. */
export function isIgnored(rules: Rules, path: string): boolean {
  for (const { prefix, set } of rules) {
    const { ignored, unignored } = set.test(path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** Whether a scan goes down through all of these folders. */
export function isScanned(root: string, folders: string[]): boolean {
  let [prefix, rules]: [string, Rules] = ["", []];
  for (const name of folders) {
    rules = rulesIn(root, prefix, (each) => existsSync(`${root}/${prefix}${each}`), rules);
    prefix += `${name}/`;
    if (isDerived(name) || isIgnored(rules, prefix)) return false;
  }
  return true;
}
