/** One tenant's part of a store. */
import { TurnlogError } from "../model/errors.js";
import type { Store } from "./store.js";

/** Each of these reaches sessions only through the catalog, which keeps it within the scope. No other is offered. */
const VERBS = [
  "session",
  "list",
  "latest",
  "inspect",
  "search",
  "usage",
  "events",
  "log",
  "follow",
  "messages",
  "project",
  "notes",
  "update",
  "rename",
  "fork",
  "archive",
  "restore",
  "group",
  "delete",
  "compact",
  "uncompact",
  "drop",
  "undrop",
  "pin",
  "unpin",
  "artifact",
  "readArtifact",
  "grepArtifact",
] as const;

/** A store's methods for sessions. It sees and changes only its own, and ids and names match exactly. */
export type Scope = { readonly name: string } & Pick<Store, (typeof VERBS)[number]> & {
    /** @internal */
    sourceOf: Store["sourceOf"];
  };

const MAX_SCOPE_CHARS = 256;

/** A scope's name is compared exactly. A missing user id must fail here, and not become a scope that users share. */
export function checkScope(name: unknown): string {
  if (typeof name === "string" && name.length <= MAX_SCOPE_CHARS && /^[^\p{Cc}\p{Cs}]+$/u.test(name))
    return name;
  throw new TurnlogError(
    "bad_name",
    `A scope's name is a string of 1 to ${MAX_SCOPE_CHARS} characters, with no control character.`,
  );
}

/** `narrowed` is the store as seen from the scope. */
export function scopeOf(name: string, narrowed: Store): Scope {
  const verbs = [...VERBS, "sourceOf" as const].map((verb) => [verb, narrowed[verb].bind(narrowed)]);
  return Object.freeze({ name, ...Object.fromEntries(verbs) });
}
