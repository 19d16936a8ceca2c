/** Replays a chat file of VS Code 1.109 or later, which is a log: the whole state, then changes to it. */
import { asArray, asObject, isObject, type Json, type JsonObject } from "../../model/json.js";

const WHOLE = 0;
const SET = 1;
const PUSH = 2;
const DELETE = 3;

export const isChange = ({ kind, k, v }: JsonObject): boolean =>
  kind === WHOLE
    ? "requests" in asObject(v)
    : (kind === SET || kind === PUSH || kind === DELETE) && Array.isArray(k);

type Container = Record<string | number, Json | undefined>;

/** Whether a key from an untrusted file is safe to use: it must not reach a prototype or leave a list gap. */
function isSafeKey(parent: Json | undefined, key: Json | undefined): boolean {
  if (Array.isArray(parent)) return Number.isInteger(key) && Number(key) >= 0 && Number(key) <= parent.length;
  return isObject(parent) && typeof key === "string" && !(key in Object.prototype);
}

function apply(state: JsonObject, { kind, k, v, i }: JsonObject): boolean {
  const path = asArray(k);
  let parent: Json | undefined = state;
  for (const key of path.slice(0, -1))
    parent = isSafeKey(parent, key) ? (parent as Container)[key as string] : undefined;
  if (!isSafeKey(parent, path.at(-1))) return false;
  const fields = parent as Container;
  const key = path.at(-1) as string;
  if (kind !== PUSH) fields[key] = kind === SET ? v : undefined;
  else {
    const list = asArray(fields[key]);
    // A push with `i` first truncates the list to that length.
    if (typeof i === "number") list.splice(Math.max(0, i));
    for (const item of asArray(v)) list.push(item);
    fields[key] = list;
  }
  return true;
}

export function replayChatLog(
  lines: Iterable<[number, Json | undefined]>,
  skip: (number: number) => void,
): Json {
  let state: JsonObject | undefined;
  for (const [number, line] of lines) {
    const change = isObject(line) && isChange(line) ? line : undefined;
    if (change?.kind === WHOLE) state = asObject(change.v);
    else if (!change || !state || !apply(state, change)) skip(number);
  }
  return state ?? null;
}
