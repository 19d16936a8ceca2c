/** Nobody watches an automatic push. So why it failed is kept for the next command and the doctor, until a push succeeds. */
import { describeFailure, forgetFailure, recordFailure, standingFailures } from "../storage/failures.js";
import type { Home } from "../storage/home.js";

export const recordFailedPush = ({ paths, now }: Home, reason: string): void =>
  recordFailure(paths, "push", reason, now());

export function readFailedPush({ paths }: Home): string | undefined {
  const failure = standingFailures(paths).find(({ source }) => source === "push");
  return failure && describeFailure(failure);
}

export const forgetFailedPush = ({ paths }: Home): void => forgetFailure(paths, "push");
