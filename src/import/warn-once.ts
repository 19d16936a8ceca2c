import type { Warning } from "../model/errors.js";
import type { Home } from "../storage/home.js";

export const UNFINISHED = "it is incomplete, and will be imported once it has been finished.";

/** For reading files again and again while they are written. Half a last line is then no news at all. */
export function warningOnce(home: Home): Home {
  const told = new Set<string>();
  const warn = (warning: Warning) => {
    if (told.has(warning.message) || warning.message.endsWith(UNFINISHED)) return;
    told.add(warning.message);
    home.warn(warning);
  };
  return { ...home, warn };
}
