import { errno, messageOf } from "../model/errors.js";
import { writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workspaceLayout } from "../storage/layout.js";
import { makeOwnFolder } from "./own-folder.js";

/** Gives the path of the session's own file, or null if it cannot be written. The transcript has the handoff too. */
export function saveHandoff(home: Home, root: string, session: string, handoff: string): string | null {
  const paths = workspaceLayout(root);
  try {
    if (!makeOwnFolder(home, root, paths.handoffs)) return null;
    for (const path of [paths.handoffOf(session), paths.handoff])
      writeAtomically(path, handoff, { flush: home.flush });
    return paths.handoffOf(session);
  } catch (error) {
    if (errno(error) === undefined) throw error;
    home.warn({ code: "skipped", message: `Could not write ${paths.handoff}: ${messageOf(error)}.` });
    return null;
  }
}
