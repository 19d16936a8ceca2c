/** Deleting a session must not decide by itself what becomes of the experiences that came from it. */

import { TurnlogError } from "./errors.js";
import { plural } from "./text.js";
export const undecidedExperiences = (count: number): TurnlogError =>
  new TurnlogError(
    "needs_confirmation",
    `Nothing was deleted: ${plural(count, "experience")} came from this session or its descendants. Choose to keep them or clean them up.`,
    { hint: "choose-experiences" },
  );
