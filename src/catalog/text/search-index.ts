/**
 * What a search needs of a store's text index. Parsing, ranking and snippets are written on this, and
 * `sqlite-search.ts` and `postgres/search.ts` implement it.
 */

import type { SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import type { Filter, SortOrder } from "../conditions.js";
import type { MessageFilter } from "./message-filter.js";
import type { Match, Query } from "./query.js";
import type { SearchedSession } from "./relevance.js";
import type { Searchable } from "./searchable.js";

/** A query that more messages match than this is common. */
export const COMMON_ROWS = 20_000;

export interface Wanted {
  messages: MessageFilter;
  /** The most sessions to return, each with up to `hits` messages. */
  limit: number;
  hits: number;
}

/** A matching message. `at` is where the store finds its record, or `LABEL` for a session's name and title. */
export interface BestRow {
  id: string;
  at: number;
  /** The score of the session's best message. Lower is better. */
  best: number;
}

/** The messages that match, as three lists with one entry for each message. */
export interface MatchingRows {
  /** Each message's number, up to `lastRow`. The number of a name or title is negated. */
  rows: number[];
  sessions: SearchedSession[];
  /** Each message's role, as `roleNumber` gives it. */
  roles: number[];
}

/** The part of the index that one ranked search looks at. */
export interface Searched {
  sessions: SearchedSession[];
  lastRow: number;
  /** With `saidOnly`, tool activity is left out. */
  matches(match: Match, saidOnly?: boolean): MatchingRows;
  /** Whether so many messages match that reading them all would be slow. */
  isCommon(match: Match): boolean;
  /** Estimates how many messages have each word. */
  countRows(words: string[]): Map<string, number>;
  /** Returns the indexed words of plain letters that begin with `start`, and are at most this long. */
  wordsStarting(start: string, longest: number): string[];
  /** Returns where the store finds each of these messages, or each one's time in seconds. */
  placesOf(rows: number[], field: "at" | "time"): [row: number, value: number][];
}

export type Labels = Pick<Summary, "id" | "name" | "title" | "agentTitle">;

/** A method may throw `NotLoaded`, as those of a `RecordSource` do. */
export interface SearchIndex {
  /** Returns the ids of the sessions that pass the filter, newest first. */
  choose(filter: Filter, options?: { sort?: SortOrder; among?: string[] }): string[];
  /** Returns the summaries of the readable sessions among `ids`, in that order. */
  summaries(ids: string[]): Summary[];
  /** Returns the sessions' names and titles, newest first. */
  labels(): Labels[];
  sessionsWith(match: Match, messages: MessageFilter): string[];
  /** Returns the best messages of the best sessions in `ids`, whose order breaks ties. */
  bestRows(query: Query, ids: string[], wanted: Wanted): BestRow[];
  searched(ids: string[], messages: MessageFilter): Searched;
}

export type SearchedRecord = Searchable & { record: SessionRecord };

/** A store's text index, and the messages that it points to. */
export interface TextSearch {
  /** Runs `work`, perhaps more than once. With `labelsOnly`, the index of words need not be up to date. */
  read<T>(work: (index: SearchIndex) => T, options?: { labelsOnly: boolean }): Promise<T>;
  /** Reads each session's records at the places that the index gave. */
  messagesAt(wanted: { session: Summary; offsets: number[] }[]): Promise<SearchedRecord[][]>;
  /** Runs `work`, perhaps more than once, on a session's messages. Returns undefined if it is gone. */
  scan<T>(
    session: Summary,
    messages: MessageFilter,
    work: (all: Iterable<SearchedRecord>) => T,
  ): Promise<T | undefined>;
}
