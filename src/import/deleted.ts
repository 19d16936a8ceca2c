/** The imported sessions that the user deleted. Only an import of their own file brings them back. */
import { importedId } from "../model/ids.js";
import { findTranscript } from "../sessions/transcript.js";
import { stampOf } from "../storage/file-stamps.js";
import type { Home } from "../storage/home.js";
import { deletedIds } from "../storage/store-log.js";
import { type ForeignSource, idOf } from "./source.js";

/** Gives a test that is up to date whenever it is asked. A later subagent of a deleted session is unwanted too. */
export function deletedSessions(home: Home): (source: ForeignSource) => boolean {
  let stamp: string | undefined;
  let ids = new Set<string>();
  const gone = (id: string) => ids.has(id) && !findTranscript(home, id);
  return (source) => {
    const now = stampOf(home.paths.storeLog);
    if (now !== stamp) ids = deletedIds(home);
    stamp = now;
    const { parentKey } = source.identity;
    return (
      gone(idOf(source)) || (parentKey !== undefined && gone(importedId(source.reader.source, parentKey)))
    );
  };
}
