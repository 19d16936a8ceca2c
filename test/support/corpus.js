import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A folder of real transcripts with an `expected.json`. They are not ours to ship, so their tests skip without it. */
export const CORPUS = process.env.TURNLOG_CORPUS;

export function corpusFiles(...formats) {
  const expected = CORPUS ? JSON.parse(readFileSync(join(CORPUS, "expected.json"), "utf8")) : {};
  return Object.entries(expected)
    .filter(([, facts]) => formats.length === 0 || formats.includes(facts.format))
    .map(([name, facts]) => ({ name, path: join(CORPUS, name), ...facts }));
}
