import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../model/errors.js";
import { appendDiagnostic, LOG_LEVELS, type LogLevel } from "../storage/failures.js";
import type { Output } from "./output.js";

export type Log = (level: Exclude<LogLevel, "off">, event: string, fields?: object) => void;

/**
 * Returns a logger that appends to `file`. Unless `options.level` is set, it writes only if the store's
 * folder (two levels up) exists, so that a mistyped command does not create a store. With
 * `onlyIfAsked`, it writes only if `options.level` is set.
 */
export function diagnosticLog(
  file: string,
  out: Pick<Output, "note">,
  options: { level?: LogLevel; print?: boolean; onlyIfAsked?: boolean },
): Log {
  const least = LOG_LEVELS.indexOf(options.level ?? (options.print ? "info" : "warn"));
  let writable = options.level !== undefined || !options.onlyIfAsked;
  return (level, event, fields) => {
    if (LOG_LEVELS.indexOf(level) < least) return;
    const line = JSON.stringify({
      time: new Date().toISOString(),
      level,
      pid: process.pid,
      event,
      ...fields,
    });
    if (options.print) out.note(line);
    try {
      if (writable && (options.level || existsSync(dirname(dirname(file))))) appendDiagnostic(file, line);
    } catch (error) {
      writable = false;
      if (options.level) out.note(`turnlog: cannot write ${file}: ${messageOf(error)}`);
    }
  };
}
