/**
 * Secrets in the names of files, folders and branches. A name is also an identity, so each secret in a name gets a
 * mask of its own, and two names that differed still differ.
 */
import { sha256 } from "../model/ids.js";
import type { SecretFinder } from "../model/text.js";
import type { Home } from "../storage/home.js";
import { scrubbedIn } from "./scrubbed.js";

export const secretId = (secret: string): string => sha256(`turnlog secret ${secret}`).slice(0, 8);

/** `keys/ghp_….txt` becomes `keys/[REDACTED-3f9a01c2].txt`. */
export function maskName(name: string, find: SecretFinder): string {
  let masked = "";
  let at = 0;
  for (const [start, end] of find(name)) {
    masked += `${name.slice(at, start)}[REDACTED-${secretId(name.slice(start, end))}]`;
    at = end;
  }
  return masked + name.slice(at);
}

/** Returns a function that gives a name as the store may keep it: with the secrets that were scrubbed masked. */
export function storedNames(home: Home): (name: string) => string {
  const find = scrubbedIn(home)?.find;
  return (name) => (find ? maskName(name, find) : name);
}
