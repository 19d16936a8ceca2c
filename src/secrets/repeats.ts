/**
 * A password is known by the `DB_PASSWORD=` before it, and a key by its whole shape. Once known, each is
 * found where it stands alone, and where a digest, a page or a tool has cut it short.
 */
import type { SecretFinder, Span } from "../model/text.js";

/** Shifting 4 bits at a time, a 32-bit hash forgets all but the last 8 characters. */
const WINDOW = 8;
const roll = (hash: number, text: string, at: number) => (hash << 4) ^ text.charCodeAt(at);

/** A password such as `postgres` is also a word, and masking the word would give the password away. */
const isDistinctive = (secret: string) =>
  secret.length >= WINDOW && secret.length <= 1024 && (secret.length >= 16 || /[^A-Za-z_-]/.test(secret));

/** This much of a random secret is no coincidence. */
const FRAGMENT = 12;
/** About 25,000 keys' worth. Past that, a secret is found only whole. */
const MAX_FRAGMENTS = 1_000_000;

function soughtFor(secrets: ReadonlySet<string>): Set<string> {
  const sought = new Set([...secrets].filter(isDistinctive));
  for (const secret of secrets) {
    if (!/\d/.test(secret)) continue;
    for (let at = 0; at + FRAGMENT <= secret.length && sought.size < MAX_FRAGMENTS; at++) {
      const fragment = secret.slice(at, at + FRAGMENT);
      if (!/\s/.test(fragment)) sought.add(fragment);
    }
  }
  return sought;
}

/** Before an ellipsis, this much of a secret's start is taken for it. */
const STUMP = 4;

/** A digest cuts text anywhere, and may leave less than a fragment, or the start of a secret that has none. */
function stumpFinder(secrets: ReadonlySet<string>): SecretFinder {
  const byStart = new Map<string, string[]>();
  let longest = 0;
  for (const secret of [...secrets].filter(isDistinctive)) {
    const start = secret.slice(0, STUMP);
    byStart
      .set(start, byStart.get(start) ?? [])
      .get(start)
      ?.push(secret);
    longest = Math.max(longest, secret.length);
  }
  return (text) => {
    const spans: Span[] = [];
    for (
      let [last, end] = [0, text.indexOf("…")];
      end >= 0;
      [last, end] = [end, text.indexOf("…", end + 1)]
    ) {
      for (let at = Math.max(last, end - longest); at <= end - STUMP; at++) {
        if (byStart.get(text.slice(at, at + STUMP))?.some((secret) => secret.startsWith(text.slice(at, end))))
          spans.push([at, end]);
      }
    }
    return spans;
  };
}

/** Finds any number of exact strings in one pass. The spans overlap. */
export function repeatFinder(secrets: ReadonlySet<string>): SecretFinder {
  const sought = soughtFor(secrets);
  const lengthsByEnding = new Map<number, Set<number>>();
  for (const secret of sought) {
    let hash = 0;
    for (let at = secret.length - WINDOW; at < secret.length; at++) hash = roll(hash, secret, at);
    lengthsByEnding.set(hash, (lengthsByEnding.get(hash) ?? new Set<number>()).add(secret.length));
  }
  const findStumps = stumpFinder(secrets);
  return (text) => {
    const spans = findStumps(text);
    for (let [end, hash] = [1, 0]; end <= text.length && lengthsByEnding.size > 0; end++) {
      hash = roll(hash, text, end - 1);
      const lengths = lengthsByEnding.get(hash);
      if (!lengths) continue;
      for (const length of lengths) {
        if (length <= end && sought.has(text.slice(end - length, end))) spans.push([end - length, end]);
      }
    }
    return spans;
  };
}
