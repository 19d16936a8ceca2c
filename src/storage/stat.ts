/** The size and time of many files, as cheaply as Node allows. */
import { constants, statSync } from "node:fs";

interface Binding {
  stat(path: string, bigint: false, request: undefined, throwIfNoEntry: false): Float64Array | undefined;
}

/**
 * Node 20's `statSync` makes four Dates each time, which is over half of its cost. Later Nodes do not. Node
 * 20 no longer changes, so the call beneath is safe to make, except where a flag warns of it or forbids it.
 */
function node20(): Binding | undefined {
  const { binding } = process as unknown as { binding(name: "fs"): Binding };
  const usable = process.version.startsWith("v20.") && process.platform !== "win32";
  return usable && binding.name === "binding" && !("permission" in process) ? binding("fs") : undefined;
}

const [MODE, SIZE, SECONDS, NANOSECONDS] = [1, 8, 12, 13];

/** Two numbers for each name: the file's size and its `mtimeMs`. Both are -1 for what is no file. */
export function sizesAndTimes(prefix: string, names: string[]): Float64Array {
  const [found, binding] = [new Float64Array(names.length * 2).fill(-1), node20()];
  for (let index = 0; index < names.length; index++) {
    const path = prefix + names[index];
    if (binding) {
      const raw = binding.stat(path, false, undefined, false);
      if (!raw || ((raw[MODE] ?? 0) & constants.S_IFMT) !== constants.S_IFREG) continue;
      found[index * 2] = raw[SIZE] ?? 0;
      found[index * 2 + 1] = (raw[SECONDS] ?? 0) * 1e3 + (raw[NANOSECONDS] ?? 0) / 1e6;
    } else {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isFile()) found.set([stats.size, stats.mtimeMs], index * 2);
    }
  }
  return found;
}
