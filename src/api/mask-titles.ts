/** Implements the `maskTitles` option: masks secrets in results' titles and prompts, and in errors. */
import { TurnlogError } from "../model/errors.js";
import { mayHoldSecret } from "../secrets/hints.js";
import type { Environment } from "../workspaces/environment.js";

/** Fields that contain the start of text that the user typed. */
const TITLE_FIELDS = new Set(["title", "agentTitle", "prompt", "label", "thenLabel"]);
/** Fields that are passed on to a provider or an application, and so are not masked here. */
const UNMASKED_FIELDS = new Set(["request", "metadata"]);

type Quote = [holder: Record<string, unknown>, key: string, text: string];

function quotesIn(value: unknown, found: Quote[]): Quote[] {
  if (Array.isArray(value)) for (const item of value) quotesIn(item, found);
  else if (typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype) {
    const holder = value as Quote[0];
    for (const key in holder) {
      const item = holder[key];
      if (typeof item === "string" && TITLE_FIELDS.has(key)) found.push([holder, key, item]);
      else if (typeof item === "object" && !UNMASKED_FIELDS.has(key)) quotesIn(item, found);
    }
  }
  return found;
}

/** Masks `quotes` in place. The secret scanners are slow to load, so they load only if they may be needed. */
async function mask(environment: Environment, quotes: Quote[]): Promise<void> {
  if (quotes.length === 0) return;
  // Pad text that was truncated, as `maskTitle` does, so that the start of a secret is still detected.
  const all = quotes.map(([, , text]) => text.replace(/…$/, "0".repeat(40))).join("\n");
  if (!mayHoldSecret(all) && (await environment.redactPatterns()).length === 0) return;
  const { maskTitle } = await import("../secrets/mask.js");
  const find = await environment.secretFinder();
  for (const [holder, key, text] of quotes) holder[key] = maskTitle(text, find);
}

/** Masks titles in the result of `work` or in its error, since an error may list sessions by title. */
export async function withMaskedTitles<T>(environment: Environment, work: Promise<T>): Promise<T> {
  try {
    const result = await work;
    await mask(environment, quotesIn(result, []));
    return result;
  } catch (error) {
    if (error instanceof TurnlogError && error.code !== "bad_config")
      await mask(environment, quotesIn(error.details, [[Object(error), "message", error.message]]));
    throw error;
  }
}
