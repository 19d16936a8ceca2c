/** Merges two copies of a session's notes. If both changed a note, the changes are applied in time order. */
import { FORMAT_VERSION } from "../../model/records.js";
import { foldNotes, type NoteRecord, noteKey } from "../../sessions/notes/notes.js";
import { match } from "./match.js";

type Change = Extract<NoteRecord, { type: "note" }>;

/** Returns the edits to notes. A record with `merged` only restates a note after a merge, and is skipped. */
const changesIn = (records: NoteRecord[]) =>
  records.flatMap((record) => {
    if (record.type !== "note" || "merged" in record) return [];
    const { time, mode, content } = record;
    const type = `${noteKey(record)} ${mode}`;
    return [{ record, type, time, names: [`${time} ${type} ${content}`], scrubbed: "scrubbed" in record }];
  });

const order = (a: string, b: string) => Number(a > b) - Number(a < b);
const byTime = (a: Change, b: Change) => order(a.time, b.time) || order(a.content, b.content);

/** Returns the records to append to `ours`. `ahead` is set if `ours` has a change that `theirs` lacks. */
export function mergeNotes(
  ours: NoteRecord[],
  theirs: NoteRecord[],
  placeOf: (seq: number) => number,
): { records: NoteRecord[]; ahead: boolean } {
  const here = changesIn(ours);
  const there = changesIn(theirs);
  const pairs = match(here, there);
  const paired = new Set(pairs.values());
  const missing = there.filter((change) => !pairs.has(change)).map(({ record }) => record);
  const changedHere = new Set(
    here.filter((change) => !paired.has(change)).map(({ record }) => noteKey(record)),
  );

  const all = [...ours];
  const revisions = new Map(foldNotes(ours).map((note) => [noteKey(note), note.revision]));
  const append = (change: Change) => {
    if (all.length === 0)
      all.push({ seq: 1, time: theirs[0]?.time ?? change.time, type: "header", format: FORMAT_VERSION });
    const revision = (revisions.get(noteKey(change)) ?? 0) + 1;
    revisions.set(noteKey(change), revision);
    all.push({ ...change, seq: (all.at(-1)?.seq ?? 0) + 1, revision, after: placeOf(change.after) });
  };
  for (const change of missing) append(change);

  const textsOf = (records: NoteRecord[]) =>
    new Map(foldNotes(records).map((note) => [noteKey(note), note.content]));
  const inTurn = [...here.map(({ record }) => record), ...missing].sort(byTime);
  const now = textsOf(all);
  const theirTexts = textsOf(theirs);
  const joined = textsOf(inTurn);
  for (const [key, last] of new Map(missing.map((change) => [noteKey(change), change]))) {
    const content = (changedHere.has(key) ? joined : theirTexts).get(key) ?? "";
    if (content !== now.get(key))
      append(
        Object.assign({ ...last, mode: "write" as const, content, callId: undefined }, { merged: true }),
      );
  }
  return { records: all.slice(ours.length), ahead: changedHere.size > 0 };
}
