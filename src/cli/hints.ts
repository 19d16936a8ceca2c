/** The library's errors state facts. These are the flags that lead on from them. */
import type { Hint } from "../model/errors.js";

export const HINTS: Record<Hint, string> = {
  "list-checkpoints": "See them with turnlog --checkpoint list.",
  "widen-checkpoints": "Leave out --session, or see turnlog --checkpoint list.",
  "choose-sessions": "Name one with --session, or pass --all-sessions.",
};
