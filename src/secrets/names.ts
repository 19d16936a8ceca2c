/**
 * Masks secrets in the names of files, folders and branches. Each secret gets a mask of its own, so that
 * different names stay different.
 */
import { sha256 } from "../model/ids.js";
import type { SecretFinder } from "../model/text.js";
import type { Home } from "../storage/home.js";
import { maskText } from "./mask.js";
import { scrubbedIn } from "./scrubbed.js";

export const secretId = (secret: string): string => sha256(`turnlog secret ${secret}`).slice(0, 8);

/** `keys/ghp_….txt` becomes `keys/[REDACTED-3f9a01c2].txt`. */
export function maskName(name: string, find: SecretFinder): string {
  return maskText(name, find, (secret) => `[REDACTED-${secretId(secret)}]`);
}

/** Returns a function that masks, in a name, the secrets that were scrubbed (purged) from the store. */
export function storedNames(home: Home): (name: string) => string {
  const find = scrubbedIn(home)?.find;
  return (name) => (find ? maskName(name, find) : name);
}
