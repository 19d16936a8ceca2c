import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readingPack } from "../../src/storage/pack.ts";

/** The files under a folder that hold `text`, in any case. Packs are decompressed. */
export function filesHolding(folder, text) {
  const unpacked = (path) =>
    readingPack(path, (pack) => Buffer.concat(pack.entries.map((each) => pack.read(each))));
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) =>
      (path.endsWith(".pack") ? unpacked(path) : readFileSync(path))
        .toString("latin1")
        .toLowerCase()
        .includes(text.toLowerCase()),
    )
    .map((path) => path.slice(folder.length + 1));
}
