/** Choosing among readers. Agents borrow one another's formats, so no one line decides, and a folder settles a draw. */

import type { Reader } from "../agents/reader.js";
import { AGENTS } from "../agents/registry.js";
import { isObject, type Json } from "../model/json.js";

/** A file whose first lines tell nothing is refused without reading the rest. */
const LINES_TO_RECOGNIZE = 50;
/** How many lines are scored, from the first that any reader knows. */
const LINES_TO_SCORE = 8;

/** The reader with the highest sum. Of equals, the first. */
export function bestReader<R extends Pick<Reader, "recognizes">>(
  readers: R[],
  lines: Iterable<Json | undefined>,
): R | undefined {
  let [scores, left] = [readers.map(() => 0), LINES_TO_RECOGNIZE];
  for (const line of lines) {
    const before = Math.max(...scores);
    if (isObject(line))
      scores = readers.map((reader, index) => (scores[index] ?? 0) + Number(reader.recognizes?.(line) ?? 0));
    if (before === 0 && Math.max(...scores) > 0) left = LINES_TO_SCORE;
    if (--left === 0) break;
  }
  const best = Math.max(...scores);
  return best > 0 ? readers[scores.indexOf(best)] : undefined;
}

/** The readers, led by that of the agent in whose folder the file lies. */
export function inOrderFor(readers: Reader[], path: string, foundFor?: string): Reader[] {
  const slashed = path.replaceAll("\\", "/");
  const hinted = foundFor ?? AGENTS.find(({ history }) => history?.usualFolder?.test(slashed))?.id;
  return readers.toSorted((a, b) => Number(b.source === hinted) - Number(a.source === hinted));
}
