/**
 * Recognising a secret that is not kept. A fingerprint has its length, a salted hash, and 16 bits of its last
 * characters. Those bits say where in a text the hash is worth computing, so a search is one cheap pass.
 */
import { sha256 } from "../model/ids.js";
import type { Span } from "../model/text.js";

/** Text to look for. */
export interface Sought {
  /** The id of the secret that it is, or is a piece of. */
  secret: string;
  text: string;
  /** How much of its start is only the setting that gives a short secret away, and stays. */
  lead: number;
  /** The ends at which a piece was cut from its secret. */
  cut?: [start: boolean, end: boolean];
}

export interface Fingerprint extends Omit<Sought, "text"> {
  length: number;
  anchor: number;
  salt: string;
  hash: string;
}

export interface Sighting {
  secret: string;
  span: Span;
}

/** Shifting 4 bits at a time, a 32-bit hash forgets all but the last 8 characters. */
export const WINDOW = 8;
export const roll = (hash: number, text: string, at: number): number => (hash << 4) ^ text.charCodeAt(at);
export const ANCHORS = 2 ** 16;
export const anchorOf = (rolled: number): number => Math.imul(rolled, 0x9e3779b1) >>> 16;

export function fingerprintOf({ text, ...sought }: Sought, salt: string): Fingerprint {
  let rolled = 0;
  for (let at = 0; at < text.length; at++) rolled = roll(rolled, text, at);
  return { ...sought, length: text.length, anchor: anchorOf(rolled), salt, hash: sha256(salt + text) };
}

/** Two keys of one vendor may begin alike. So a piece counts only where the text breaks off as well. */
export function breaksOff(text: string, [start, end]: Span, cut: Sought["cut"]): boolean {
  const goesBack = cut?.[0] && /(?<!\\(?=[nrt]))[A-Za-z0-9]$/.test(text.slice(Math.max(0, start - 2), start));
  const goesOn = cut?.[1] && /^\.?[A-Za-z0-9]/.test(text.slice(end, end + 2));
  return !goesBack && !goesOn;
}

/** Text that is shorter than the window is found only at the start of a text. The spans may overlap. */
export function fingerprintFinder(fingerprints: Fingerprint[]): (text: string) => Sighting[] {
  const byAnchor = new Array<Fingerprint[] | undefined>(ANCHORS).fill(undefined);
  for (const each of fingerprints) byAnchor[each.anchor] = [...(byAnchor[each.anchor] ?? []), each];
  return (text) => {
    const found: Sighting[] = [];
    for (let end = 1, rolled = 0; end <= text.length; end++) {
      rolled = roll(rolled, text, end - 1);
      const candidates = byAnchor[anchorOf(rolled)];
      if (!candidates) continue;
      for (const { secret, length, lead, cut, salt, hash } of candidates) {
        const start = end - length;
        if (
          start >= 0 &&
          breaksOff(text, [start, end], cut) &&
          sha256(salt + text.slice(start, end)) === hash
        )
          found.push({ secret, span: [start + lead, end] });
      }
    }
    return found;
  };
}
