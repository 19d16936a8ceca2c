import { TurnlogError } from "../../model/errors.js";
import type { Reversal } from "./undo.js";

/** Returns the result of an undo or, if it was refused, throws with the result as the error's `details`. */
export function throwIfRefused(reversal: Reversal): Reversal {
  if (reversal.outcome === "conflict") {
    const what = reversal.conflicts.map(({ path, reason }) => `${path}: ${reason}`).join("; ");
    const message = `No file was changed, because of a conflict. ${what}.`;
    throw new TurnlogError("conflict", message, { details: reversal });
  }
  if (reversal.outcome === "stale") {
    const message =
      "No file was changed, because the files or the checkpoints have changed since the preview.";
    throw new TurnlogError("conflict", message, { details: reversal });
  }
  if (reversal.outcome !== "unconfirmed") return reversal;
  const overlapped = reversal.targets.some(
    ({ unconfirmed, candidates }) => unconfirmed && candidates.length > 0,
  );
  const message = overlapped
    ? "No file was changed. Commands of several sessions overlapped, so a change may be another session's."
    : "No file was changed. A tool failed or never reported its end, so its checkpoint may hold hand edits.";
  throw new TurnlogError("needs_confirmation", message, { details: reversal });
}

/** Returns the result of a refused undo from its error, for display. Rethrows any other error. */
export function refusedReversal(error: unknown): Reversal {
  if (error instanceof TurnlogError && error.details) return error.details as Reversal;
  throw error;
}
