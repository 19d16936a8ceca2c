import { gist, slice } from "../model/text.js";
import { mayHoldSecret } from "./hints.js";

const GIST_CHARS = { prompt: 120, command: 200 };
/** How much is searched: far more than is kept, as rules match whole secrets and private keys are long. */
const SEARCHED_CHARS = 16_384;

/**
 * Returns the start of a prompt or a command on one line, with secrets masked, to store in a checkpoint.
 * `patterns` are the user's own. Hooks call this, so the scanners are loaded only when they may match.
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
