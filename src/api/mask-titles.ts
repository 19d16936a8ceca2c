/** The library's `maskTitles` option: masks the titles and prompts in a result, and leaves the rest fit for use. */
import { TurnlogError } from "../model/errors.js";
import { mayHoldSecret } from "../secrets/hints.js";
import type { Environment } from "../workspaces/environment.js";

/** Each of these holds the start of something that a person typed. */
const QUOTING = new Set(["title", "agentTitle", "prompt"]);
/** What a provider or an application is given is never masked. */
const VERBATIM = new Set(["request", "metadata"]);

type Quote = [holder: Record<string, unknown>, key: string, text: string];

function quotesIn(value: unknown, found: Quote[]): Quote[] {
  if (Array.isArray(value)) for (const item of value) quotesIn(item, found);
  else if (typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype) {
    const holder = value as Quote[0];
    for (const key in holder) {
      const item = holder[key];
      if (typeof item === "string" && QUOTING.has(key)) found.push([holder, key, item]);
      else if (typeof item === "object" && !VERBATIM.has(key)) quotesIn(item, found);
    }
  }
  return found;
}

/** The scanners take longer to load than a list does, so they are loaded only for text that may need them. */
async function mask(environment: Environment, quotes: Quote[]): Promise<void> {
  if (quotes.length === 0) return;
  // As in `maskTitle`, what was cut short is judged as if it went on.
  const all = quotes.map(([, , text]) => text.replace(/…$/, "0".repeat(40))).join("\n");
  if (!mayHoldSecret(all) && (await environment.redactPatterns()).length === 0) return;
  const { maskTitle } = await import("../secrets/mask.js");
  const find = await environment.secretFinder();
  for (const [holder, key, text] of quotes) holder[key] = maskTitle(text, find);
}

/** An error may list sessions by their titles. */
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
