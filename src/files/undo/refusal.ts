import { TurnlogError } from "../../model/errors.js";
import type { Reversal } from "./undo.js";

/** Throws for a reversal that was refused, with the reversal as the error's details. */
export function unlessRefused(reversal: Reversal): Reversal {
  if (reversal.outcome === "conflict") {
    const what = reversal.conflicts.map(({ path, reason }) => `${path}: ${reason}`).join("; ");
    throw new TurnlogError("conflict", `No file was changed, because of a conflict. ${what}.`, {
      details: reversal,
    });
  }
  if (reversal.outcome !== "unconfirmed") return reversal;
  const message =
    "No file was changed. A tool failed or never reported its end, so its checkpoint may hold hand edits.";
  throw new TurnlogError("needs_confirmation", message, { details: reversal });
}

/** A reversal that was refused is shown like any other. */
export function refusedReversal(error: unknown): Reversal {
  if (error instanceof TurnlogError && error.details) return error.details as Reversal;
  throw error;
}
