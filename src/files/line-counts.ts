/** How many lines a change added and removed. A count is exact, or it is left out. */
import { diffArrays } from "diff";
import { TurnlogError } from "../model/errors.js";
import type { Change } from "./entries.js";
import type { Ledger } from "./ledger.js";
import { isBinary, toLines } from "./line-diff.js";
import { contentOf } from "./patch.js";

const FILE_TIMEOUT_MS = 1000;

export interface LineCount {
  added?: number;
  removed?: number;
  /** It is not text, so it has no lines. */
  binary?: true;
}

/** Gives nothing if the count could not be made. */
export type LineCounter = (change: Change) => LineCount | undefined;

function countLines(old: string[], changed: string[], timeout: number): LineCount | undefined {
  // A line that only one side has cannot be kept. Leaving those out makes a reformatted file quick to compare.
  const inOld = new Set(old);
  const inChanged = new Set(changed);
  const a = old.filter((line) => inChanged.has(line));
  const b = changed.filter((line) => inOld.has(line));
  const kept = diffArrays(a, b, { timeout })?.reduce(
    (sum, part) => sum + (part.added || part.removed ? 0 : part.count),
    0,
  );
  return kept === undefined ? undefined : { added: changed.length - kept, removed: old.length - kept };
}

/** It stops counting once `budgetMs` have passed. */
export function lineCounter(ledger: Ledger, budgetMs = Number.POSITIVE_INFINITY): LineCounter {
  const until = Date.now() + budgetMs;
  return ({ before, after }) => {
    if (before.kind !== "file" && after.kind !== "file") return {};
    if (Date.now() > until) return undefined;
    try {
      const old = contentOf(before, ledger.blobs);
      const changed = contentOf(after, ledger.blobs);
      if (isBinary(old) || isBinary(changed)) return { binary: true };
      return countLines(toLines(old), toLines(changed), FILE_TIMEOUT_MS);
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      ledger.checkout.home.warn({ code: "damage", message: error.message });
      return undefined;
    }
  };
}
