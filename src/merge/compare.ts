/** What each of two copies of a session has that the other lacks. */
import { match } from "./match.js";
import type { Item, Outline } from "./outline.js";

export interface Comparison {
  /** From each of their items to the same one of ours. */
  pairs: Map<Item, Item>;
  /** Our newest version of each entry, by key. */
  versions: Map<string | undefined, Item>;
  /** Their entries and own records that we need. */
  missing: Set<Item>;
  /** Ours that they do not have in any version. */
  extra: Item[];
  /** Their first own record that cannot be added at our end. With one, the copies are two conversations. */
  parting: Item | undefined;
}

const newestByKey = (items: Item[]): Comparison["versions"] =>
  new Map(items.flatMap((item) => (item.key === undefined ? [] : [[item.key, item]])));

/** An import from before readers had versions hashed each entry's spelling, which the other copy may not share. */
const looseName = ({ kind, key, type, time, size }: Item) =>
  kind === "entry" ? (key ?? `${type} ${size} ${type === "message" ? "" : time}`) : undefined;

export function compare(ours: Outline, theirs: Outline): Comparison {
  const sameHashing = (ours.state.reader === undefined) === (theirs.state.reader === undefined);
  const pairs = match(ours.items, theirs.items, sameHashing ? undefined : looseName);
  const paired = new Set(pairs.values());
  const [versions, theirVersions] = [newestByKey(ours.items), newestByKey(theirs.items)];

  const isNeeded = (item: Item) => {
    if (item.kind === "aside" || pairs.has(item)) return false;
    const rival = versions.get(item.key);
    if (!rival) return true;
    if (theirVersions.get(item.key) !== item) return false;
    // They have seen our version and gone on. Failing that, an entry only grows while its agent writes it.
    if (paired.has(rival) || item.size !== rival.size) return paired.has(rival) || item.size > rival.size;
    return String(item.names[0]) > String(rival.names[0]);
  };
  const missing = new Set(theirs.items.filter(isNeeded));
  const extra = ours.items.filter(
    (item) => item.kind !== "aside" && !paired.has(item) && !theirVersions.has(item.key),
  );

  const first = [...missing].find(({ kind }) => kind === "own");
  const shared = [...pairs].filter(([{ kind }]) => kind === "own");
  const theirEnd = shared.reduce((last, [{ seq }]) => Math.max(last, seq), 0);
  const ourEnd = shared.reduce((last, [, { seq }]) => Math.max(last, seq), 0);
  const wentOn = extra.some(({ kind, seq }) => kind === "own" && seq > ourEnd);
  const parting = first && (wentOn || first.seq < theirEnd) ? first : undefined;
  return { pairs, versions, missing, extra, parting };
}
