/** Choosing the messages that a search looks at, in the index and in a scan alike. */

import type { SessionRecord } from "../model/records.js";
import type { Value } from "../storage/sqlite.js";
import { LABEL } from "./schema.js";

/** A role's place here is its number in the index. SQLite stores 0 and 1 in no bytes, so the commonest come first. */
export const SEARCH_ROLES = ["tool", "assistant", "user"] as const;
export type SearchRole = (typeof SEARCH_ROLES)[number];
const NO_ROLE = SEARCH_ROLES.length;

export interface MessageFilter {
  role?: SearchRole;
  /** In milliseconds. A message's time counts to the second. */
  since?: number;
  until?: number;
}

export interface MessageFacts {
  role: number;
  time: number;
}

/** A session's name and title have no role, and belong to any time that the session does. */
export const LABEL_FACTS: MessageFacts = { role: NO_ROLE, time: 0 };

/** What a host wrote in the user's role was not said by the user. */
export function factsOf(record: SessionRecord): MessageFacts {
  const role = record.type === "message" && record.voice !== "injected" ? record.role : undefined;
  const number = SEARCH_ROLES.findIndex((each) => each === role);
  return { role: number < 0 ? NO_ROLE : number, time: Math.floor(Date.parse(record.time) / 1000) || 0 };
}

/** The values of `PASSES`. */
export const valuesOf = ({ role, since, until }: MessageFilter): [Value, number, number] => [
  role === undefined ? null : SEARCH_ROLES.indexOf(role),
  since === undefined ? Number.MIN_SAFE_INTEGER : Math.floor(since / 1000),
  until === undefined ? Number.MAX_SAFE_INTEGER : until / 1000,
];

/** A condition on a row of `places`. It takes a statement's first three parameters. */
export const PASSES = `(?1 IS NULL OR role = ?1) AND (at = ${LABEL} OR time >= ?2 AND time < ?3)`;

export function passes(filter: MessageFilter, record: SessionRecord): boolean {
  const [[wanted, from, before], { role, time }] = [valuesOf(filter), factsOf(record)];
  return (wanted === null || role === wanted) && time >= from && time < before;
}
