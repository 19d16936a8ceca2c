/** `npm test` runs a seeded sample of the faults, and `npm run test:faults` all of them. */
import { crc32 } from "node:zlib";
import { afterAll, vi } from "vitest";
import { seeded } from "../../support/random.js";

export const FULL = process.env.MODE === "full";
export const SEED = Number(process.env.FAULT_SEED ?? 1);

vi.setConfig({ testTimeout: FULL ? 900_000 : 120_000 });

/** Each test draws from a stream of its own, so that it does the same when it is run alone. */
export const randomFor = (name) => seeded(crc32(name, SEED));

/** All of the items in the full run, and `count` of them otherwise. */
export function sample(random, items, count) {
  if (FULL) return items;
  const left = [...items];
  return Array.from(
    { length: Math.min(count, left.length) },
    () => left.splice(random.below(left.length), 1)[0],
  );
}

/** Runs one trial. If it fails, the error says which, and how to have it again. */
export async function trial(what, work) {
  try {
    return await work();
  } catch (error) {
    error.message = `FAULT_SEED=${SEED}${FULL ? " npm run test:faults" : ""}, ${what}: ${error.message}`;
    throw error;
  }
}

/** Counts what a file's tests did. The full run prints the totals. */
export function tally() {
  const counts = {};
  afterAll(() => {
    for (const [what, count] of FULL ? Object.entries(counts) : [])
      process.stdout.write(`${count} ${what}\n`);
  });
  return (what, more = 1) => {
    counts[what] = (counts[what] ?? 0) + more;
  };
}
