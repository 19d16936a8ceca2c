/** turnlog's own log, as JSON lines. It holds ids, paths and errors, and never a session's text. */

import { closeSync, fstatSync, renameSync, writeSync } from "node:fs";
import { ifPresent, openCreating } from "./files.js";

export const LOG_LEVELS = ["debug", "info", "warn", "error", "off"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** The log is two files of this size at most: the present one and the one before. */
const ROTATE_BYTES = 1024 * 1024;

export function appendDiagnostic(path: string, line: string): void {
  const fd = openCreating(path, "a");
  let full: boolean;
  try {
    writeSync(fd, `${line}\n`);
    full = fstatSync(fd).size >= ROTATE_BYTES;
  } finally {
    closeSync(fd);
  }
  if (full) ifPresent(() => renameSync(path, `${path}.1`));
}
