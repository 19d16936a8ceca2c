import { gist, slice } from "../model/text.js";
import { mayHoldSecret } from "./hints.js";

const GIST_CHARS = { prompt: 120, command: 200 };
/** A secret is known by its whole, and a private key runs on far past the gist. */
const SEARCHED_CHARS = 16_384;

/**
 * How a prompt or a command began, on one line and without its secrets, for a ledger to keep. `patterns` are
 * the user's own. Hooks call this, so the scanners are loaded only for text that may need them.
 */
export async function maskedGist(
  text: string,
  kind: keyof typeof GIST_CHARS,
  patterns: string[],
): Promise<string> {
  let start = slice(text.trimStart(), 0, SEARCHED_CHARS);
  if (patterns.length > 0 || mayHoldSecret(start)) {
    const { maskText } = await import("./mask.js");
    const { secretFinder } = await import("./secrets.js");
    start = maskText(start, await secretFinder(patterns));
  }
  return gist(start, GIST_CHARS[kind]).toWellFormed();
}
