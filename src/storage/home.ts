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

/** For a read whose findings, such as damage, another part of the work reports. */
export const withoutWarnings = (home: Home): Home => ({ ...home, warn() {} });
