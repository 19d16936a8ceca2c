/** Records name one another by `seq`. One that is merged in under another number must name the same records still. */
import type { SessionRecord } from "../model/records.js";
import type { Quote } from "../model/step.js";

/** Where the records of their copy are in ours. */
export class Places {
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
    let [low, high] = [0, this.#pairs.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#pairs[middle]?.[0] ?? seq) < seq) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function renumbered(record: SessionRecord, seq: number, places: Places): SessionRecord {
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
