/** Choosing the messages that a search looks at, in the index and in a scan alike. */

import type { SessionRecord } from "../../model/records.js";
import { LABEL } from "../schema.js";

/** A role's place here is its number in the index. SQLite stores 0 and 1 in no bytes, so the commonest come first. */
const SEARCH_ROLES = ["tool", "assistant", "user"] as const;
export type SearchRole = (typeof SEARCH_ROLES)[number];
const NO_ROLE = SEARCH_ROLES.length;

export interface MessageFilter {
  roles?: SearchRole[];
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

export const secondsOf = (time: string): number => Math.floor(Date.parse(time) / 1000) || 0;

/** What a host wrote in the user's role was not said by the user. */
export function factsOf(record: SessionRecord): MessageFacts {
  const role = record.type === "message" && record.voice !== "injected" ? record.role : undefined;
  const number = (SEARCH_ROLES as readonly unknown[]).indexOf(role);
  return { role: number < 0 ? NO_ROLE : number, time: secondsOf(record.time) };
}

/** The parameters of `PASSES`. The roles are a set of bits. */
export const parametersOf = ({
  roles,
  since,
  until,
}: MessageFilter): [number | null, number | null, number] => [
  roles?.reduce((bits, role) => bits | (1 << SEARCH_ROLES.indexOf(role)), 0) ?? null,
  since === undefined && until === undefined ? null : Math.floor((since ?? 0) / 1000),
  until === undefined ? Number.MAX_SAFE_INTEGER : Math.ceil(until / 1000) - 1,
];

/** The time of a row of `places`. */
const TIME = "(time + (SELECT began FROM indexed WHERE indexed.n = places.n))";

/** A condition on a row of `places`. It takes a statement's first three parameters. */
export const PASSES = `(?1 IS NULL OR (?1 >> role) & 1) AND (?2 IS NULL OR at = ${LABEL} OR ${TIME} BETWEEN ?2 AND ?3)`;

export function passes(filter: MessageFilter, record: SessionRecord): boolean {
  const [wanted, from, to] = parametersOf(filter);
  const { role, time } = factsOf(record);
  return (wanted === null || ((wanted >> role) & 1) === 1) && (from === null || (time >= from && time <= to));
}
