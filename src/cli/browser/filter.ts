/** Narrowing a list as a person types. */
import { basename } from "node:path";
import fuzzysort, { type SnapshotKey } from "fuzzysort";
import type { Summary } from "../../model/summary.js";

const THRESHOLD = 0.2;

const wordsOf = ({ name, title, agentTitle, workdir, source, profile, id }: Summary) =>
  [name, title, agentTitle, basename(workdir ?? ""), source, profile, id].filter(Boolean).join(" ");

/**
 * The sessions that have every word, in their own order. Only if there are none, those that have its
 * letters in order, best first: among thousands of titles, most have the letters of any short word.
 */
export function filterOver(sessions: Summary[]): (typed: string) => Summary[] {
  let texts: string[] | undefined;
  let prepared: SnapshotKey<Summary> | undefined;
  return (typed) => {
    if (typed === "") return sessions;
    texts ??= sessions.map((session) => wordsOf(session).toLowerCase());
    const words = typed.toLowerCase().split(/\s+/);
    const exact = sessions.filter((_, index) => words.every((word) => texts?.[index]?.includes(word)));
    if (exact.length > 0) return exact;
    prepared ??= fuzzysort.snapshot(sessions, { key: wordsOf });
    return fuzzysort
      .go(typed, prepared, { limit: sessions.length, threshold: THRESHOLD })
      .map(({ obj }) => obj);
  };
}
