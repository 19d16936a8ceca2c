/** The difference between two JSON values. It is small where a list or a text has grown, or a few fields have changed. */
import { asArray, asObject, isObject, type Json } from "../../model/json.js";

export type Delta =
  | { set: Json }
  /** After the first `skip` items or characters, `keep` of them stay, and `add` follows those. */
  | { skip: number; keep: number; add: Json[] | string }
  | { changed: [name: string, Delta][]; removed: string[] };

/** Below this, a text is as short as a difference. */
const SHORT_TEXT = 64;

/** The order of keys counts, since a prompt or a hash may be made from the value. */
const isSame = (a: Json | undefined, b: Json | undefined) => JSON.stringify(a) === JSON.stringify(b);

function ofList(before: Json[], after: Json[]): Delta {
  // A list that is trimmed as it grows has lost its start.
  const first = JSON.stringify(after[0]);
  const skip = Math.max(
    0,
    before.findIndex((item) => JSON.stringify(item) === first),
  );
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
  // A difference puts new keys last, and moves none.
  const names = Object.keys(after);
  const kept = Object.keys(before).filter((name) => Object.hasOwn(after, name));
  if (kept.some((name, index) => name !== names[index])) return { set: after };
  const changed = Object.entries(after).flatMap(([name, value = null]): [string, Delta][] => {
    const old = Object.hasOwn(before, name) ? before[name] : undefined;
    return isSame(old, value) ? [] : [[name, deltaOf(old, value)]];
  });
  return { changed, removed: Object.keys(before).filter((name) => !Object.hasOwn(after, name)) };
}

/** `before` is left as it is. */
export function applyDelta(before: Json | undefined, delta: Delta): Json {
  if ("set" in delta) return delta.set;
  if ("keep" in delta) {
    const { skip, keep, add } = delta;
    return typeof add === "string"
      ? String(before).slice(skip, skip + keep) + add
      : asArray(before)
          .slice(skip, skip + keep)
          .concat(add);
  }
  const fields = new Map(Object.entries(asObject(before)));
  for (const name of delta.removed) fields.delete(name);
  for (const [name, inner] of delta.changed) fields.set(name, applyDelta(fields.get(name), inner));
  return Object.fromEntries(fields);
}
