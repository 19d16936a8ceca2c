/** `.gitignore` files, read without git. */

import { existsSync, lstatSync, readFileSync } from "node:fs";
import ignore, { type Ignore } from "ignore";
import { errno } from "../model/errors.js";
import { isLinkedWorktree } from "../workspaces/git.js";
import { isDerivedFolder } from "./entries.js";

const MAX_RULE_BYTES = 1024 * 1024;

/** The rules in force in a folder, innermost first. Each set applies to paths below its own `prefix`. */
export type Rules = { prefix: string; set: Ignore }[];

export const parseRules = (prefix: string, bytes: Buffer): Rules[number] => ({
  prefix,
  set: ignore({ ignorecase: false, allowRelativePaths: true }).add(new TextDecoder().decode(bytes)),
});

export function rulesIn(root: string, prefix: string, has: (name: string) => boolean, above: Rules): Rules {
  // A nested repository has rules of its own.
  const outer = has(".git") ? [] : above;
  if (!has(".gitignore")) return outer;
  const file = `${root}/${prefix}.gitignore`;
  try {
    const stats = lstatSync(file);
    if (!stats.isFile() || stats.size > MAX_RULE_BYTES) return outer;
    return [parseRules(prefix, readFileSync(file)), ...outer];
  } catch (error) {
    // An unreadable file ignores nothing, so that no file loses its checkpoints.
    if (errno(error) === undefined) throw error;
    return outer;
  }
}

export const rulesOnDisk = (root: string, prefix: string, above: Rules): Rules =>
  rulesIn(root, prefix, (name) => existsSync(`${root}/${prefix}${name}`), above);

/** Whether the rules ignore `path`, which must end in a slash for a folder. */
export function isIgnored(rules: Rules, path: string): boolean {
  for (const { prefix, set } of rules) {
    const { ignored, unignored } = set.test(path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** Returns the rules at the end of the path `folders`, or undefined if a scan skips a folder on it. */
function rulesWithin(root: string, folders: string[]): Rules | undefined {
  let prefix = "";
  let rules = rulesOnDisk(root, "", []);
  for (const name of folders) {
    prefix += `${name}/`;
    if (isDerivedFolder(name) || isIgnored(rules, prefix) || isLinkedWorktree(`${root}/${prefix}`))
      return undefined;
    rules = rulesOnDisk(root, prefix, rules);
  }
  return rules;
}

/** Whether a workspace scan enters the folder whose path segments are `folders`. */
export const isScanned = (root: string, folders: string[]): boolean =>
  rulesWithin(root, folders) !== undefined;

export function isIgnoredFile(root: string, path: string): boolean {
  const rules = rulesWithin(root, path.split("/").slice(0, -1));
  return !rules || isIgnored(rules, path);
}
