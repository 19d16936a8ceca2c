/** From version 1.109 a chat is a log: its whole state, and then changes to it. */
import { asArray, asObject, isObject, type Json, type JsonObject } from "../../model/json.js";

const [WHOLE, SET, PUSH, DELETE] = [0, 1, 2, 3];

export const isChange = ({ kind, k, v }: JsonObject): boolean =>
  kind === WHOLE
    ? "requests" in asObject(v)
    : (kind === SET || kind === PUSH || kind === DELETE) && Array.isArray(k);

type Container = Record<string | number, Json | undefined>;

/** The path comes from a file, so it may not reach a prototype, or stretch a list. */
function holds(holder: Json | undefined, key: Json | undefined): boolean {
  if (Array.isArray(holder)) return Number.isInteger(key) && Number(key) >= 0 && Number(key) <= holder.length;
  return isObject(holder) && typeof key === "string" && !(key in Object.prototype);
}

function apply(state: JsonObject, { kind, k, v, i }: JsonObject): boolean {
  const path = asArray(k);
  let holder: Json | undefined = state;
  for (const key of path.slice(0, -1))
    holder = holds(holder, key) ? (holder as Container)[key as string] : undefined;
  if (!holds(holder, path.at(-1))) return false;
  const [fields, key] = [holder as Container, path.at(-1) as string];
  if (kind !== PUSH) fields[key] = kind === SET ? v : undefined;
  else {
    const list = asArray(fields[key]);
    // With `i`, the list is first cut to that length.
    if (typeof i === "number") list.splice(Math.max(0, i));
    for (const item of asArray(v)) list.push(item);
    fields[key] = list;
  }
  return true;
}

/** The state that the log ends in. `skip` is told the number of each line that could not be applied. */
export function replay(lines: Iterable<[number, Json | undefined]>, skip: (number: number) => void): Json {
  let state: JsonObject | undefined;
  for (const [number, line] of lines) {
    const change = isObject(line) && isChange(line) ? line : undefined;
    if (change?.kind === WHOLE) state = asObject(change.v);
    else if (!change || !state || !apply(state, change)) skip(number);
  }
  return state ?? null;
}
