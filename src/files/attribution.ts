/**
 * Records each file change once, although captures (the before and after of a tool call) may overlap.
 *
 *     this capture:   v0 ─────────────────────────── v3
 *     recorded since:        v1 ──── v2
 *     left over:      v0 ─── v1      v2 ──────────── v3
 */
import { type Change, type FileState, sameState } from "./entries.js";
import type { Ledger } from "./ledger.js";

/**
 * `mayBeEarlier` is true unless the change's capture is known to have begun after the `seq` given to
 * `recordedSince`. The change was seen after that `seq`, but may then have been made before it.
 */
export type RecordedChange = Change & { mayBeEarlier: boolean };

/** Returns the changes that the ledger recorded as seen after `seq`, by path, oldest first. */
export function recordedSince(ledger: Ledger, seq: number): Map<string, RecordedChange[]> {
  const byPath = new Map<string, RecordedChange[]>();
  for (const record of ledger.since(seq)) {
    if (record.type !== "seen" && record.type !== "checkpoint") continue;
    const mayBeEarlier = ((record.type === "seen" ? record.of : record.ends) ?? 0) <= seq;
    for (const change of record.files) {
      const known = byPath.get(change.path) ?? [];
      // A checkpoint repeats the changes of its capture's `seen` records, so skip duplicates.
      if (change.at > seq && !known.some(({ at }) => at === change.at))
        byPath.set(change.path, [...known, { ...change, mayBeEarlier }]);
    }
  }
  for (const changes of byPath.values()) changes.sort((a, b) => a.at - b.at);
  return byPath;
}

/** Returns the parts of the change `whole` that the `recorded` changes to its path do not cover. */
export function unrecordedParts(whole: Change, recorded: RecordedChange[] = []): Change[] {
  const { path } = whole;
  const pieces: Change[] = [];
  let state: FileState = whole.before;
  for (const other of recorded) {
    const madeAlready = other.mayBeEarlier && sameState(state, other.after);
    if (!madeAlready) pieces.push({ path, before: state, after: other.before, at: other.at - 0.5 });
    state = other.after;
  }
  pieces.push({ ...whole, before: state });
  return pieces.filter(({ before, after }) => !sameState(before, after));
}

/** Joins consecutive changes to the same path, and drops any whose net effect is nothing. */
export function joinChanges(changes: Change[]): Change[] {
  const joined: Change[] = [];
  const latest = new Map<string, Change>();
  for (const change of changes.toSorted((a, b) => a.at - b.at)) {
    const earlier = latest.get(change.path);
    if (earlier && sameState(earlier.after, change.before))
      Object.assign(earlier, {
        after: change.after,
        at: change.at,
        movedIn: earlier.movedIn ?? change.movedIn,
      });
    else {
      const copy = { ...change };
      joined.push(copy);
      latest.set(change.path, copy);
    }
  }
  return joined
    .filter(({ before, after }) => !sameState(before, after))
    .sort((a, b) => (a.path === b.path ? a.at - b.at : a.path < b.path ? -1 : 1));
}
