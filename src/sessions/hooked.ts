/**
 * A hooked agent holds no lock: each hook is a process of its own. So its hooks renew a lease while a turn
 * is under way, and end it with the turn. An agent that crashed lets its lease run out.
 */
import { closeSync, futimesSync, rmSync, statSync } from "node:fs";
import { openCreating } from "../storage/files.js";
import type { Home } from "../storage/home.js";

const LEASE_MS = 30 * 60 * 1000;

export function renewLease(home: Home, id: string): void {
  const fd = openCreating(home.paths.lease(id), "w");
  try {
    futimesSync(fd, home.now(), home.now());
  } finally {
    closeSync(fd);
  }
}

export const endLease = (home: Home, id: string): void => rmSync(home.paths.lease(id), { force: true });

/** Until when an agent counts as working in the session, if one does. */
export function leasedUntil(home: Home, id: string): Date | undefined {
  const until = (statSync(home.paths.lease(id), { throwIfNoEntry: false })?.mtimeMs ?? 0) + LEASE_MS;
  return until > home.now().getTime() ? new Date(until) : undefined;
}
