/** Turns the record offsets that the index returns into the passages that a search shows. */

import type { SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { recordsAt, transcriptFile } from "../../sessions/transcript.js";
import { ifPresent } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import type { Filter } from "../conditions.js";
import type { Locator } from "./locate.js";
import type { Wanted } from "./rank.js";
import { joined, type Searchable, searchable, searchableLabel } from "./searchable.js";
import { type Passage, passageOf, type Snippet } from "./snippet.js";

/** A hit before its snippet is cut and masked. */
export interface Located {
  sessionId: string;
  seq: number;
  role: string;
  passage: Passage;
}

type SearchedRecord = Searchable & { record: SessionRecord };

/** Builds the hit for the record `found` or, without one, for the session's name or title. */
export function hitIn(session: Summary, locate: Locator, found?: SearchedRecord): Located {
  const role = !found ? "title" : found.record.type === "message" ? found.record.role : found.record.type;
  const passage = passageOf(found ? joined(found) : searchableLabel(session), locate);
  return { sessionId: session.id, seq: found?.record.seq ?? 1, role, passage };
}

export const hitsIn = (session: Summary, locate: Locator, messages: SearchedRecord[]): Located[] =>
  messages.length > 0 ? messages.map((each) => hitIn(session, locate, each)) : [hitIn(session, locate)];

export function messagesAt(home: Home, session: Summary, offsets: number[]): SearchedRecord[] {
  const records = ifPresent(() => recordsAt(home, transcriptFile(home, session.id, session.format), offsets));
  if (records && records.length < offsets.length) {
    const message = `A match in session ${session.id} is damaged, and cannot be shown.`;
    home.warn({ code: "damage", message, hint: "doctor" });
  }
  return (records ?? []).flatMap((record) => {
    const parts = searchable(home, record);
    return parts ? [{ ...parts, record }] : [];
  });
}

export interface Search extends Wanted {
  text: string;
  literal: boolean;
  filter: Filter;
  sort?: "updated" | "created";
  /**
   * Returns the function that cuts snippets and masks the secrets in them. A caller that knows every text to
   * be cut passes them as `texts`, so that less may need to be loaded.
   */
  cutter(texts?: string[]): Promise<Cutter>;
  onProgress?(done: number, total: number): void;
}

export type Cutter = (passage: Passage) => Snippet;
