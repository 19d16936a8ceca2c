/** A password is known by the `DB_PASSWORD=` before it. Once known, it is found where it stands alone. */
import type { Span } from "../model/text.js";
import type { SecretFinder } from "./secrets.js";

/** Shifting 4 bits at a time, a 32-bit hash forgets all but the last 8 characters. */
const WINDOW = 8;
const roll = (hash: number, text: string, at: number) => (hash << 4) ^ text.charCodeAt(at);

/** A password such as `postgres` is also a word, and masking the word would give the password away. */
const isDistinctive = (secret: string) =>
  secret.length >= WINDOW && secret.length <= 1024 && (secret.length >= 16 || /[^A-Za-z_-]/.test(secret));

/** Finds any number of exact strings in one pass. */
export function repeatFinder(secrets: ReadonlySet<string>): SecretFinder {
  const lengthsByEnding = new Map<number, Set<number>>();
  for (const secret of [...secrets].filter(isDistinctive)) {
    let hash = 0;
    for (let at = secret.length - WINDOW; at < secret.length; at++) hash = roll(hash, secret, at);
    lengthsByEnding.set(hash, (lengthsByEnding.get(hash) ?? new Set<number>()).add(secret.length));
  }
  return (text) => {
    const spans: Span[] = [];
    for (let [end, hash] = [1, 0]; end <= text.length && lengthsByEnding.size > 0; end++) {
      hash = roll(hash, text, end - 1);
      const lengths = lengthsByEnding.get(hash);
      if (!lengths) continue;
      for (const length of lengths) {
        if (length <= end && secrets.has(text.slice(end - length, end))) spans.push([end - length, end]);
      }
    }
    return spans;
  };
}
