import { crc32 } from "node:zlib";
import { asObject } from "../../model/json.js";
import { tokens, type UsageReport } from "../../model/usage.js";
import { addReport, noSums, type Sums } from "./sums.js";

/** One line of `<id>.usage.jsonl`: a request's last usage report, and the record that carried it. */
export interface UsageRow extends Omit<UsageReport, "raw"> {
  seq: number;
  time: string;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWrite1h?: number;
  /** The request was made in a fast mode, which has prices of its own. */
  fast?: true;
  /** The model ran on the user's own machine. */
  local?: true;
  /** The figures add up many requests, so they are not the size of one prompt. */
  total?: true;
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
 * A tally that resumes from a saved one knows the earlier requests only by a hash, so that opening a long
 * session stays cheap. If such a request is reported again, its old figures cannot be subtracted. The tally
 * then sets `inexact`, and its owner must count again from the start.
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

  /** Returns the state to save, and drops the rows, which the caller has written to the usage file. */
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
  const fast = report.raw?.speed === "fast" || undefined;
  return {
    seq,
    time,
    key,
    input,
    output,
    cacheRead,
    cacheWrite,
    cacheWrite1h,
    costUsd,
    model,
    inherited,
    fast,
  };
}

/** Identifies a request across sessions. Some model servers reuse ids, so the prompt's size is included. */
export const requestKey = (row: UsageRow): string =>
  `${row.key} ${row.input + row.cacheRead + row.cacheWrite}`;

/** Deduplicates requests across sessions, given oldest first. A request stays only in its first session. */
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
