import type { Warning } from "../model/errors.js";
import type { Layout } from "./layout.js";

/** One store's folder, and what the code that works on it needs from its surroundings. */
export interface Home {
  paths: Layout;
  /** Whether a write reaches the disk before it is acknowledged, or only the operating system. */
  flush: boolean;
  now(): Date;
  warn(warning: Warning): void;
}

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

/** For a read whose findings, such as damage, another part of the work reports. */
export const withoutWarnings = (home: Home): Home => ({ ...home, warn() {} });
