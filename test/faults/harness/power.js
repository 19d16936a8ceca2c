/** What a disk may hold after a power cut, given what `volatile-disk.cjs` reported. */
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Each report has only what changed since the last. */
export function momentsOf(reports) {
  let [present, flushed] = [{}, {}];
  return reports.map((report) => {
    present = { ...present, ...report.present };
    flushed = { ...flushed, ...report.flushed };
    return { ...report, present, flushed };
  });
}

/** How much survives of what was not flushed: for a name in a folder, and for the bytes of a file. */
export const OUTCOMES = {
  "nothing unflushed": () => ({ entry: (old) => old, data: (old) => old }),
  "names but no data": () => ({ entry: (_, now) => now, data: (old) => old }),
  "a random part": (random) => ({
    entry: (old, now) => random.pick([old, now]),
    data(old, now) {
      const safe = now.startsWith(old) ? old.length : 0;
      const cut = safe + random.below(now.length - safe + 1);
      // A file's length may reach the disk before its bytes do, and a later block before an earlier one.
      const hole = now.slice(0, safe).padEnd(cut, "\0") + now.slice(cut);
      return random.pick([old, now, now.slice(0, cut), now.slice(0, cut).padEnd(now.length, "\0"), hole]);
    },
  }),
};

export function survivingTree({ root, present, flushed }, survives) {
  const nodeOf = (inode) => {
    const [old, now] = [flushed[inode], present[inode]];
    if (now.target !== undefined) return now;
    if (!now.entries) return { mode: now.mode, data: survives.data(old?.data ?? "", now.data) };
    const names = Object.keys({ ...old?.entries, ...now.entries });
    const kept = names.map((name) => [name, survives.entry(old?.entries[name], now.entries[name])]);
    const entries = kept.flatMap(([name, inner]) => (inner === undefined ? [] : [[name, nodeOf(inner)]]));
    return { mode: now.mode, entries: Object.fromEntries(entries) };
  };
  return nodeOf(root);
}

export function writeTree(path, { mode, entries, data, target }) {
  if (target !== undefined) return symlinkSync(target, path);
  if (entries) mkdirSync(path, { recursive: true });
  else writeFileSync(path, data, "latin1");
  for (const [name, node] of Object.entries(entries ?? {})) writeTree(join(path, name), node);
  chmodSync(path, mode);
}
