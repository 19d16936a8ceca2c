import { statSync } from "node:fs";

/** File times move in ticks. A file changed within the last one can change again and keep its time. */
const TICK_MS = 50;

/** Equal stamps mean that a file has not changed. Take one before reading the file, never after. */
export function stampOf(path: string, tickMs = TICK_MS): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return "";
  const unsettled = Math.abs(Date.now() - stats.ctimeMs) < tickMs ? `?${Math.random()}` : "";
  return `${stats.size}@${stats.ctimeMs}#${stats.ino}${unsettled}`;
}

/** A database's newest rows are in its write-ahead log. */
export const databaseStamp = (path: string, tickMs = TICK_MS): string =>
  `${stampOf(path, tickMs)} ${stampOf(`${path}-wal`, tickMs)}`;
