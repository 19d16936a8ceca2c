/** Computes and applies deltas between JSON values. A delta is small if a list or a text has only grown. */
import { asArray, asObject, isObject, type Json } from "../../model/json.js";

export type Delta =
  | { set: Json }
  /** Drops the first `skip` items or characters, keeps the next `keep`, and appends `add`. */
  | { skip: number; keep: number; add: Json[] | string }
  | { changed: [name: string, Delta][]; removed: string[] };

/** A string that grew from at most this length is stored whole, since a delta would save little. */
const SHORT_TEXT = 64;

/** Compares values including their key order, since a prompt or a hash may be made from them. */
const isSame = (a: Json | undefined, b: Json | undefined) => JSON.stringify(a) === JSON.stringify(b);

function ofList(before: Json[], after: Json[]): Delta {
  // A list may be trimmed at the front as it grows, so find where the new list starts in the old one.
  const first = JSON.stringify(after[0]);
  const start = before.findIndex((item) => JSON.stringify(item) === first);
  const skip = Math.max(0, start);
  const changed = after.findIndex(
    (item, index) => skip + index >= before.length || !isSame(item, before[skip + index]),
  );
  const keep = changed < 0 ? after.length : changed;
  return { skip, keep, add: after.slice(keep) };
}

export function deltaOf(before: Json | undefined, after: Json): Delta {
  if (Array.isArray(before) && Array.isArray(after)) return ofList(before, after);
  if (
    typeof before === "string" &&
    typeof after === "string" &&
    before.length > SHORT_TEXT &&
    after.startsWith(before)
  )
    return { skip: 0, keep: before.length, add: after.slice(before.length) };
  if (!isObject(before) || !isObject(after)) return { set: after };
  // A delta can only add keys at the end, so an object whose keys were reordered is stored whole.
  const names = Object.keys(after);
  const kept = Object.keys(before).filter((name) => Object.hasOwn(after, name));
  if (kept.some((name, index) => name !== names[index])) return { set: after };
  const changed = Object.entries(after).flatMap(([name, value = null]): [string, Delta][] => {
    const old = Object.hasOwn(before, name) ? before[name] : undefined;
    return isSame(old, value) ? [] : [[name, deltaOf(old, value)]];
  });
  return { changed, removed: Object.keys(before).filter((name) => !Object.hasOwn(after, name)) };
}

/** Returns the value that results from applying `delta`, without modifying `before`. */
export function applyDelta(before: Json | undefined, delta: Delta): Json {
  if ("set" in delta) return delta.set;
  if ("keep" in delta) {
    const { skip, keep, add } = delta;
    if (typeof add === "string") return String(before).slice(skip, skip + keep) + add;
    const kept = asArray(before).slice(skip, skip + keep);
    return kept.concat(add);
  }
  const fields = new Map(Object.entries(asObject(before)));
  for (const name of delta.removed) fields.delete(name);
  for (const [name, inner] of delta.changed) fields.set(name, applyDelta(fields.get(name), inner));
  return Object.fromEntries(fields);
}
