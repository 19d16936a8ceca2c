/** Resumed and imported copies hold the same requests as their originals. Each must be counted once. */
import type { UsageRow } from "./tally.js";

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
