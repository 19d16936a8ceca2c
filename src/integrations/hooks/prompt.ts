import { gist, slice } from "../../model/text.js";
import { maskText } from "../../redaction/mask.js";
import { secretFinder } from "../../redaction/secrets.js";
import { Context, type StoreOptions } from "../../store/context.js";
import type { Recorder } from "./record.js";

const GIST_CHARS = 120;
/** A secret is known by its whole, and a private key runs on far past the gist. */
const SEARCHED_CHARS = 16_384;

/**
 * How a prompt began, for the list of checkpoints. The ledger outlives a session that is deleted, so it
 * is given no secrets to keep. Settings that cannot be read cost only the user's own patterns.
 */
export async function promptGist(
  prompt: string,
  options: StoreOptions,
  attempt: Recorder["attempt"],
): Promise<string> {
  const find = (await attempt(() => new Context(options).secretFinder())) ?? (await secretFinder([]));
  return gist(maskText(slice(prompt.trimStart(), 0, SEARCHED_CHARS), find), GIST_CHARS).toWellFormed();
}
