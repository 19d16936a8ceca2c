/**
 * The workspaces where a session may have open captures, so that a hook need not look in every ledger.
 * The list is only a hint: without it, the session's own project is still looked in, and a capture
 * elsewhere is ended by the next undo there.
 */
import { closeSync, readFileSync, rmSync, writeSync } from "node:fs";
import { asArray, tryParse } from "../../model/json.js";
import { ifPresent, openCreating } from "../../storage/files.js";
import type { Site } from "../ledger.js";
import type { StoreHome } from "./sites.js";

export function visitedSites({ home, userHome }: StoreHome, session: string): Site[] {
  const lines = ifPresent(() => readFileSync(home.paths.visited(session), "utf8"))?.split("\n") ?? [];
  return [...new Set(lines)].flatMap((line) => {
    const [id, root] = asArray(tryParse(line));
    const sound = typeof id === "string" && /^[0-9a-f]+$/.test(id) && typeof root === "string";
    return sound ? [{ home, userHome, id, root }] : [];
  });
}

export function noteVisit(site: Site, session: string): void {
  if (visitedSites(site, session).some(({ id, root }) => id === site.id && root === site.root)) return;
  const fd = openCreating(site.home.paths.visited(session), "a");
  try {
    writeSync(fd, `\n${JSON.stringify([site.id, site.root])}`);
  } finally {
    closeSync(fd);
  }
}

export const forgetVisits = ({ home }: StoreHome, session: string): void =>
  rmSync(home.paths.visited(session), { force: true });
