import { crc32 } from "node:zlib";
import { asObject } from "../../model/json.js";
import { tokens, type UsageReport } from "../../model/usage.js";
import { addReport, noSums, type Sums } from "./sums.js";

/** One line of the usage sidecar: a request's last report, and the record that carried it. */
export interface UsageRow extends Omit<UsageReport, "raw"> {
  seq: number;
  time: string;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWrite1h?: number;
}

export interface SavedTally {
  own: Sums;
  inherited: Sums;
  /** A CRC-32 of each request's key. */
  keys: number[];
}

/**
 * A session's totals, in which each request counts once, by its last report.
 *
 * A tally that resumes from a saved one knows the earlier requests only by a hash, so that opening a
 * long session stays cheap. If one of them is reported again it cannot take the old figures out. It
 * says so, and its owner counts again from the start.
 */
export class UsageTally {
  readonly own: Sums;
  readonly inherited: Sums;
  /** The requests since the tally was saved. */
  readonly rows = new Map<string, UsageRow>();
  inexact = false;
  readonly #savedKeys: Set<number>;

  constructor(saved?: SavedTally) {
    this.own = saved?.own ?? noSums();
    this.inherited = saved?.inherited ?? noSums();
    this.#savedKeys = new Set(saved?.keys);
  }

  add(row: UsageRow): void {
    const earlier = this.rows.get(row.key);
    if (earlier) addReport(earlier.inherited ? this.inherited : this.own, earlier, -1);
    else if (this.#savedKeys.has(crc32(row.key))) this.inexact = true;
    addReport(row.inherited ? this.inherited : this.own, row);
    this.rows.set(row.key, row);
  }

  /** Lets go of the rows, which the caller has put in the sidecar. */
  save(): SavedTally {
    for (const key of this.rows.keys()) this.#savedKeys.add(crc32(key));
    this.rows.clear();
    return { own: this.own, inherited: this.inherited, keys: [...this.#savedKeys] };
  }
}

export function usageRow(seq: number, time: string, report: UsageReport): UsageRow {
  const { key, input, output, cacheRead, cacheWrite, costUsd, model, inherited } = report;
  const cacheWrite1h =
    Math.min(cacheWrite, tokens(asObject(report.raw?.cache_creation).ephemeral_1h_input_tokens)) || undefined;
  return { seq, time, key, input, output, cacheRead, cacheWrite, cacheWrite1h, costUsd, model, inherited };
}

/** Small servers repeat their ids, but two copies of one request also agree on the size of its prompt. */
export const requestKey = (row: UsageRow): string =>
  `${row.key} ${row.input + row.cacheRead + row.cacheWrite}`;

/** Takes each session's requests, the oldest session first, and leaves each with those that no earlier one has. */
export function countOnce(sessions: UsageRow[][]): UsageRow[][] {
  const holders = new Map<string, { rows: UsageRow[]; index: number }>();
  return sessions.map((all) => {
    const rows: UsageRow[] = [];
    for (const row of all.filter(({ inherited }) => !inherited)) {
      const held = holders.get(requestKey(row));
      if (!held) holders.set(requestKey(row), { rows, index: rows.push(row) - 1 });
      // A copy that was taken while the response was still streaming has the smaller count.
      else if (row.output > (held.rows[held.index]?.output ?? 0)) held.rows[held.index] = row;
    }
    return rows;
  });
}
