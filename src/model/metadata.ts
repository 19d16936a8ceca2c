/** An application's own data on its sessions and messages. It is never sent to a model. */
import { TurnlogError } from "./errors.js";
import { isObject, isPlainObject, type Json, type JsonObject } from "./json.js";

/**
 * Augment this interface to type metadata throughout a program:
 * `declare module "turnlog" { interface Metadata { session: { plan: string }; message: { clientId: string } } }`
 */
// biome-ignore lint/suspicious/noEmptyInterface: the application fills it in.
export interface Metadata {}

/** Every field is optional, since a session may be older than the field. */
export type SessionMetadata = Metadata extends { session: infer Fields }
  ? Partial<Fields>
  : Record<string, unknown>;
export type MessageMetadata = Metadata extends { message: infer Fields } ? Fields : Record<string, unknown>;

/** Kept small because a session's metadata is part of its summary, which every listing reads. */
const MAX_SESSION_METADATA_CHARS = 64 * 1024;

/** A `JSON.stringify` replacer that throws on Maps, Sets, binary data and numbers that JSON would lose. */
function refuseLosses(key: string, value: unknown): unknown {
  const lost =
    value instanceof Map ||
    value instanceof Set ||
    value instanceof ArrayBuffer ||
    ArrayBuffer.isView(value) ||
    (typeof value === "number" && !Number.isFinite(value));
  if (!lost) return value;
  const kind = typeof value === "number" ? String(value) : `a ${Object(value).constructor.name}`;
  throw new TypeError(`${key === "" ? "it" : `"${key}"`} is ${kind}`);
}

/** Returns a JSON copy of `value`, or throws `bad_input`. `name` labels the value in the error. */
export function asJson(name: string, value: unknown): Json {
  try {
    const text = JSON.stringify(value, refuseLosses);
    if (text === undefined) throw new TypeError(`it is ${value === undefined ? value : `a ${typeof value}`}`);
    return JSON.parse(text);
  } catch (cause) {
    throw new TurnlogError("bad_input", `"${name}" must be JSON data: ${Object(cause).message}.`, { cause });
  }
}

export function checkedMetadata(metadata: unknown): JsonObject {
  const copy = asJson("metadata", metadata);
  if (isObject(copy)) return copy;
  throw new TurnlogError("bad_usage", '"metadata" must be an object.');
}

/** Merges `changes` into `before`, field by field. A field set to `undefined` is removed. */
export function mergedMetadata(before: object | undefined, changes: unknown): JsonObject {
  const merged = checkedMetadata(isPlainObject(changes) ? { ...before, ...changes } : changes);
  if (JSON.stringify(merged).length <= MAX_SESSION_METADATA_CHARS) return merged;
  throw new TurnlogError(
    "too_large",
    `A session's metadata may hold ${MAX_SESSION_METADATA_CHARS} characters of JSON. Keep more in a custom record.`,
  );
}
