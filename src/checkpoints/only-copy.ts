/**
 * `tar czf data.tgz data` and then `rm -rf data`, where `data` is ignored: undo cannot bring the folder
 * back, so it must not remove the archive. A scan marks this when one command does both. This finds it
 * when they are two.
 */
import { basename } from "node:path";
import { isUncapturedRemoval } from "./entries.js";
import type { History, TargetChange } from "./history.js";
import type { Ledger } from "./ledger.js";
import { isBinary } from "./line-diff.js";
import { glance } from "./put.js";

/** Gives a function that says why a file may be the only copy of something, if it may. */
export function onlyCopyFinder(
  ledger: Ledger,
  history: History,
): (target: TargetChange) => string | undefined {
  const losses = history.checkpoints.flatMap(({ files, turn }) =>
    files.filter(isUncapturedRemoval).map(({ path, at }) => ({ path, at, turn })),
  );
  return ({ checkpoint: { observed, command, turn }, change: { before, after, at } }) => {
    if (!observed || before.kind !== "absent" || after.kind !== "file") return undefined;
    const original = losses.find(
      (loss) =>
        loss.at > at &&
        (command?.split(/[\s/"'=]+/).includes(basename(loss.path)) ||
          (loss.turn === turn && isBinary(ledger.blobs.read(after.blob)))) &&
        glance(ledger, loss.path).kind === "absent",
    );
    return original && `it may be the only copy of ${original.path}, which was removed and not captured`;
  };
}
