import type { Warning } from "../model/errors.js";
import type { Layout } from "./layout.js";

/** A store's paths, with the durability setting, clock and warning handler used to work on the store. */
export interface Home {
  paths: Layout;
  /** If true, a write is acknowledged once on disk. If false, once the operating system has it. */
  flush: boolean;
  now(): Date;
  warn(warning: Warning): void;
}

export const UNFINISHED = "it is incomplete, and will be imported once it has been finished.";

/** Returns a `Home` for rereading growing files. It drops repeated warnings, and any about a partial line. */
export function warningOnce(home: Home): Home {
  const seen = new Set<string>();
  const warn = (warning: Warning) => {
    if (seen.has(warning.message) || warning.message.endsWith(UNFINISHED)) return;
    seen.add(warning.message);
    home.warn(warning);
  };
  return { ...home, warn };
}

/** Returns a `Home` that drops warnings, for a read whose problems are reported elsewhere. */
export const withoutWarnings = (home: Home): Home => ({ ...home, warn() {} });
