/** Filters messages by role and time, both as SQL for the index and as code for a scan. */

import type { SessionRecord } from "../../model/records.js";
import { LABEL } from "../schema.js";

/** The index stores a role as its position here. The commonest come first, as 0 and 1 take no bytes. */
const SEARCH_ROLES = ["tool", "assistant", "user"] as const;
export type SearchRole = (typeof SEARCH_ROLES)[number];
const NO_ROLE = SEARCH_ROLES.length;

export const roleNumber = (role: SearchRole): number => SEARCH_ROLES.indexOf(role);

export interface MessageFilter {
  roles?: SearchRole[];
  /** The earliest time to match, in milliseconds since the epoch. Times are compared in whole seconds. */
  since?: number;
  until?: number;
}

export interface MessageFacts {
  role: number;
  time: number;
}

/** The facts for a session's name and title, which have no role and pass any time filter. */
export const LABEL_FACTS: MessageFacts = { role: NO_ROLE, time: 0 };

export const secondsOf = (time: string): number => Math.floor(Date.parse(time) / 1000) || 0;

/** Returns a record's role number and time. Text that the host program injected counts as having no role. */
export function factsOf(record: SessionRecord): MessageFacts {
  const role = record.type === "message" && record.voice !== "injected" ? record.role : undefined;
  const number = (SEARCH_ROLES as readonly unknown[]).indexOf(role);
  return { role: number < 0 ? NO_ROLE : number, time: secondsOf(record.time) };
}

/** Returns the three parameters of `PASSES`: the roles as a bit set, and the first and last second. */
export function parametersOf({ roles, since, until }: MessageFilter): [number | null, number | null, number] {
  return [
    roles?.reduce((bits, role) => bits | (1 << roleNumber(role)), 0) ?? null,
    since === undefined && until === undefined ? null : Math.floor((since ?? 0) / 1000),
    until === undefined ? Number.MAX_SAFE_INTEGER : Math.ceil(until / 1000) - 1,
  ];
}

/** SQL for a message's absolute time. The `places` table stores it relative to the session's start. */
export const TIME = "(time + (SELECT began FROM indexed WHERE indexed.n = places.n))";

/** The filter as an SQL condition on a row of `places`. Uses the statement's first three parameters. */
export const PASSES = `(?1 IS NULL OR (?1 >> role) & 1) AND (?2 IS NULL OR at = ${LABEL} OR ${TIME} BETWEEN ?2 AND ?3)`;

export function passes(filter: MessageFilter, record: SessionRecord): boolean {
  const [wanted, from, to] = parametersOf(filter);
  const { role, time } = factsOf(record);
  return (wanted === null || ((wanted >> role) & 1) === 1) && (from === null || (time >= from && time <= to));
}
