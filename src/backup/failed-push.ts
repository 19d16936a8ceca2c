/** Nobody watches an automatic push. So why it failed is kept for the doctor, until a push succeeds. */
import { readFileSync, rmSync } from "node:fs";
import { ifPresent, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";

export function recordFailedPush({ paths, flush, now }: Home, reason: string): void {
  const message = `The automatic push of ${now().toISOString()} failed, so the backup may be behind: ${reason}`;
  writeAtomically(paths.failedPush, message, { flush, staging: paths.staging });
}

export const readFailedPush = ({ paths }: Home): string | undefined =>
  ifPresent(() => readFileSync(paths.failedPush, "utf8"));

export const forgetFailedPush = ({ paths }: Home): void => rmSync(paths.failedPush, { force: true });
