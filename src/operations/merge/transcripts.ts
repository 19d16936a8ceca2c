/**
 * Merging another copy of a session into ours, for a pull or a bundle. A transcript only grows, so a merge is
 * some records to append, and merging the same copy again appends none.
 */
import { existsSync } from "node:fs";
import type { Draft, SessionRecord } from "../../model/records.js";
import type { Quote } from "../../model/step.js";
import { match } from "./match.js";
import { type Item, isLocalUpdate, type Outline, START } from "./outline.js";

export interface Merge {
  /** Set if both copies were continued, so that neither can take the other in. It is where theirs went its own way. */
  divergence: Item | undefined;
  /** Whether there is anything to append. */
  changes: boolean;
  /** Whether ours has something that theirs lacks. */
  ahead: boolean;
  /** The name that it gives the session, if it gives one. */
  name: string | undefined;
  /** The number that one of their records has here. */
  placeOf(seq: number): number;
  /** What to append, given their records again. */
  records(theirs: Iterable<SessionRecord>): Iterable<SessionRecord>;
}

/** One record to append: one of theirs, or one that the merge makes up. */
type Addition = { item: Item; amends?: Item["amends"] } | { draft: Draft; time: string };

export interface Comparison {
  /** From each of their items to the same one of ours. */
  pairs: Map<Item, Item>;
  /** Our newest version of each entry, by key. */
  versions: Map<string | undefined, Item>;
  /** Their entries and own records that we need. */
  missing: Set<Item>;
  /** Ours that they do not have in any version. */
  extra: Item[];
  /** Their first own record that cannot be added at our end. With one, the copies are two conversations. */
  divergence: Item | undefined;
}

/** Where the records of their copy are in ours. */
class SeqMapping {
  /** In the order of their numbers. */
  readonly #pairs: [theirs: number, ours: number][] = [];

  add(theirs: number, ours: number): void {
    this.#pairs.push([theirs, ours]);
  }

  /** Of that record or, if it has no place here, of the nearest before it. */
  atOrBefore(seq: number): number {
    return this.#pairs[this.#countBefore(seq + 1) - 1]?.[1] ?? Math.min(seq, 1);
  }

  /** The same, for a number that means "from here on". */
  atOrAfter(seq: number): number {
    return seq <= 1 ? seq : (this.#pairs[this.#countBefore(seq)]?.[1] ?? this.atOrBefore(seq) + 1);
  }

  #countBefore(seq: number): number {
    let low = 0;
    let high = this.#pairs.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#pairs[middle]?.[0] ?? seq) < seq) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Records name one another by `seq`. One that is merged in under another number must name the same records still. */
function renumbered(record: SessionRecord, seq: number, places: SeqMapping): SessionRecord {
  const at = (theirs: number) => places.atOrBefore(theirs);
  const from = (theirs: number) => places.atOrAfter(theirs);
  const quote = (each: Quote) => ({ ...each, seq: at(each.seq) });
  const pairs = (list?: [string, number][]) =>
    Array.isArray(list) ? list.map((pair): [string, number] => [pair?.[0], at(pair?.[1])]) : undefined;
  switch (record.type) {
    case "message":
      return { ...record, seq, amends: record.amends && { ...record.amends, seq: at(record.amends.seq) } };
    case "rewind":
      return { ...record, seq, to: at(record.to) };
    case "compaction":
      return { ...record, seq, keepFrom: record.keepFrom && from(record.keepFrom) };
    case "cursor":
      return { ...record, seq, aliases: pairs(record.aliases), hashes: pairs(record.hashes) };
    case "step": {
      const { recap } = record;
      return {
        ...record,
        seq,
        from: from(record.from),
        stubsBefore: from(record.stubsBefore),
        mediaBefore: from(record.mediaBefore),
        recap: { ...recap, first: recap.first && quote(recap.first), prompts: recap.prompts.map(quote) },
        compaction: record.compaction && at(record.compaction),
        undoes: record.undoes && at(record.undoes),
      };
    }
    default:
      return { ...record, seq };
  }
}

const newestByKey = (items: Item[]): Comparison["versions"] =>
  new Map(items.flatMap((item) => (item.key === undefined ? [] : [[item.key, item]])));

/** An import from before readers had versions hashed each entry's spelling, which the other copy may not share. */
const looseName = ({ kind, key, type, time, size }: Item) =>
  kind === "entry" ? (key ?? `${type} ${size} ${type === "message" ? "" : time}`) : undefined;

/** What each of two copies of a session has that the other lacks. */
function compareCopies(ours: Outline, theirs: Outline): Comparison {
  const sameHashing = (ours.state.reader === undefined) === (theirs.state.reader === undefined);
  const pairs = match(ours.items, theirs.items, sameHashing ? undefined : looseName);
  const paired = new Set(pairs.values());
  const versions = newestByKey(ours.items);
  const theirVersions = newestByKey(theirs.items);

  const isNeeded = (item: Item) => {
    if (item.kind === "aside" || pairs.has(item)) return false;
    const rival = versions.get(item.key);
    if (!rival) return true;
    if (theirVersions.get(item.key) !== item) return false;
    // They have seen our version and gone on. Failing that, an entry only grows while its agent writes it.
    if (paired.has(rival) || item.size !== rival.size) return paired.has(rival) || item.size > rival.size;
    return String(item.names[0]) > String(rival.names[0]);
  };
  const missing = new Set(theirs.items.filter(isNeeded));
  const extra = ours.items.filter(
    (item) => item.kind !== "aside" && !paired.has(item) && !theirVersions.has(item.key),
  );

  const first = [...missing].find(({ kind }) => kind === "own");
  const shared = [...pairs].filter(([{ kind }]) => kind === "own");
  const theirEnd = shared.reduce((last, [{ seq }]) => Math.max(last, seq), 0);
  const ourEnd = shared.reduce((last, [, { seq }]) => Math.max(last, seq), 0);
  const wentOn = extra.some(({ kind, seq }) => kind === "own" && seq > ourEnd);
  const divergence = first && (wentOn || first.seq < theirEnd) ? first : undefined;
  return { pairs, versions, missing, extra, divergence };
}

/** Cursors are local: while the agent's file is here, the session goes on naming that one. */
export function asOurs(record: SessionRecord, sourcePath?: string): SessionRecord {
  if (isLocalUpdate(record)) return { seq: record.seq, time: record.time, type: "update" };
  const keepsPath = record.type === "cursor" && sourcePath !== undefined && existsSync(sourcePath);
  return keepsPath ? { ...record, path: sourcePath } : record;
}

/** Their copy is ours with more records, which are taken as they are. */
function fastForward({ state, digests }: Outline, theirs: Outline): Merge {
  return {
    divergence: undefined,
    changes: theirs.digests.length > digests.length,
    ahead: false,
    name: theirs.state.name === state.name ? undefined : theirs.state.name,
    placeOf: (seq) => seq,
    *records(records) {
      for (const record of records) if (record.seq > state.revision) yield asOurs(record, state.sourcePath);
    },
  };
}

/** Whether all that we have is a later part of theirs. Appending the earlier part would put it out of order. */
function isExcerpt({ pairs, missing, extra }: Comparison): boolean {
  const first = [...missing].find(({ kind, follows }) => kind === "entry" && follows !== undefined);
  const isLater = ({ seq, follows }: Item) => follows !== undefined && seq > (first?.seq ?? Infinity);
  return extra.length === 0 && [...pairs.keys()].some(isLater);
}

/** Lays their records out after ours. */
function layOut(ours: Outline, theirs: Outline, comparison: Comparison, places: SeqMapping): Addition[] {
  const additions: Addition[] = [];
  const add = (addition: Addition) => ours.state.revision + additions.push(addition);
  const reread = isExcerpt(comparison);
  const { pairs, versions, missing } = reread ? compareCopies({ ...ours, items: [] }, theirs) : comparison;
  let tip = reread ? START : ours.tip;
  const goTo = (to: number, time: string) => {
    if (ours.imported && to !== tip) add({ draft: { type: "rewind", to }, time });
    tip = to;
  };
  const time = theirs.state.updatedAt ?? theirs.state.createdAt ?? "";
  if (reread) add({ draft: { type: "rewind", to: START, cause: "reread" }, time });

  const end = theirs.items.findLast(({ kind }) => kind !== "aside")?.seq ?? 0;
  const ourStatus = ours.items.findLast(({ type }) => type === "status")?.time ?? "";
  const endsLater = (item: Item) =>
    item.type === "status" && item.seq > end && item.time >= ourStatus && comparison.extra.length === 0;
  let taking = false;
  let spoke = false;
  for (const item of theirs.items) {
    const known = pairs.get(item) ?? versions.get(item.key);
    if (item.kind !== "aside") taking = missing.has(item);
    if (pairs.has(item) || !(taking || endsLater(item))) {
      if (known) places.add(item.seq, known.amends?.seq ?? known.seq);
      continue;
    }
    const speaks = item.follows !== undefined && !known;
    if (speaks) goTo(places.atOrBefore(item.follows ?? START), item.time);
    // A request's key may hold its record's number, so a lower number here would let a later request reuse the key.
    const least = item.kind === "own" && item.hasUsage ? Math.min(item.seq, theirs.digests.length) : 0;
    while (ours.state.revision + additions.length + 1 < least) add({ draft: { type: "update" }, time });
    const seq = add({ item, amends: known?.amends });
    places.add(item.seq, known?.amends?.seq ?? seq);
    if (speaks) {
      tip = seq;
      spoke = true;
    }
    // Where a rewind leads is settled by the next message, or at the end.
    if (item.type === "rewind") tip = 0;
  }

  // If both went on in the agent, the conversation is the one that was spoken in last.
  const last = ({ items, tip }: Outline) => items.find(({ seq }) => seq === tip)?.time ?? "";
  const oursIsLater = comparison.extra.some(({ seq }) => seq === ours.tip) && last(ours) > last(theirs);
  if (spoke && tip !== 0) goTo(oursIsLater ? ours.tip : places.atOrBefore(theirs.tip), time);
  // Records that an older reader made are corrected by the next sync, if the session says that it has some.
  const { reader = 0 } = theirs.state;
  if (missing.size > 0 && (reread || reader < (ours.state.reader ?? 0)))
    add({ draft: { type: "update", reader }, time });
  return additions;
}

/** What an import learned late on one machine, such as a subagent's parent. */
function lateFacts(ours: Outline, theirs: Outline): Draft[] {
  const late = (["workdir", "agentTitle", "parentId", "forkedFrom"] as const)
    .filter((fact) => ours.state[fact] === undefined && theirs.state[fact] !== undefined)
    .map((fact) => [fact, theirs.state[fact]]);
  return late.length > 0 ? [{ type: "update", ...Object.fromEntries(late) }] : [];
}

/** With `conversation`, their name, title and the like are not taken, since a fork has its own. */
export function mergeTranscripts(
  ours: Outline,
  theirs: Outline,
  take: "all" | "conversation" = "all",
): Merge {
  if (take === "all" && ours.digests.every((digest, index) => digest === theirs.digests[index]))
    return fastForward(ours, theirs);
  const comparison = compareCopies(ours, theirs);
  const { divergence, extra } = comparison;
  const places = new SeqMapping();
  const additions = divergence ? [] : layOut(ours, theirs, comparison, places);
  const facts =
    take === "conversation" ? [] : [...lateFacts(ours, theirs), ...theirs.facts.laterThan(ours.facts)];
  for (const draft of facts) additions.push({ draft, time: draft.time ?? theirs.state.createdAt ?? "" });
  return {
    divergence,
    changes: additions.length > 0,
    ahead: extra.length > 0 || ours.facts.laterThan(theirs.facts).length > 0,
    name: facts.flatMap((draft) => (draft.type === "update" && draft.name) || [])[0],
    placeOf: (seq) => places.atOrBefore(seq),
    *records(records) {
      const source = records[Symbol.iterator]();
      try {
        for (const [index, addition] of additions.entries()) {
          const seq = ours.state.revision + index + 1;
          if ("draft" in addition) {
            yield { seq, time: addition.time, ...addition.draft } as SessionRecord;
            continue;
          }
          let record: SessionRecord = source.next().value;
          while (record.seq < addition.item.seq) record = source.next().value;
          const placed = renumbered(asOurs(record, ours.state.sourcePath), seq, places);
          yield placed.type === "message" && addition.amends
            ? { ...placed, amends: addition.amends }
            : placed;
        }
      } finally {
        source.return?.();
      }
    },
  };
}
