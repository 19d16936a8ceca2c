/** Counts the lines that a change added and removed. A count is either exact or omitted. */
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
  /** The file is not text, so it has no line counts. */
  binary?: true;
}

/** Returns undefined if counting timed out, or a version of the file could not be read. */
export type LineCounter = (change: Change) => LineCount | undefined;

function countLines(old: string[], changed: string[]): LineCount | undefined {
  // A line on only one side cannot match. Dropping such lines makes a reformatted file quick to diff.
  const inOld = new Set(old);
  const inChanged = new Set(changed);
  const a = old.filter((line) => inChanged.has(line));
  const b = changed.filter((line) => inOld.has(line));
  const parts = diffArrays(a, b, { timeout: FILE_TIMEOUT_MS });
  if (!parts) return undefined;
  const kept = parts.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.count), 0);
  return { added: changed.length - kept, removed: old.length - kept };
}

/** Returns a counter that stops counting once `budgetMs` have passed. */
export function lineCounter(ledger: Ledger, budgetMs = Number.POSITIVE_INFINITY): LineCounter {
  const until = Date.now() + budgetMs;
  return ({ before, after }) => {
    if (before.kind !== "file" && after.kind !== "file") return {};
    if (Date.now() > until) return undefined;
    try {
      const old = contentOf(before, ledger.blobs);
      const changed = contentOf(after, ledger.blobs);
      if (isBinary(old) || isBinary(changed)) return { binary: true };
      return countLines(toLines(old), toLines(changed));
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      ledger.checkout.home.warn({ code: "damage", message: error.message });
      return undefined;
    }
  };
}
