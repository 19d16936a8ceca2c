/**
 * Before it knew an agent, turnlog took that agent's files for those of a look-alike. An id is derived from the
 * agent, so the right reading is a session of its own. The wrong one may have been named or added to since,
 * so it is not deleted: it is archived, and the user is told.
 */
import { importedId } from "../model/ids.js";
import { lockSession } from "../sessions/session-lock.js";
import { findTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { recognizeAs } from "./detect.js";
import { lastCursor } from "./import-foreign.js";
import { SiblingFiles } from "./sibling-files.js";
import { type ForeignSource, idOf } from "./source.js";

/** The ids that the source would have had. A list of messages goes by how it opens, so there the path must agree too. */
async function formerIds(home: Home, source: ForeignSource): Promise<string[]> {
  const { reader, identity, path, snapshot } = source;
  const agents = reader.mistakenFor ?? [];
  const ids = agents.map((agent) => importedId(agent, identity.key ?? identity.sourceId));
  const misread = snapshot?.inDatabase
    ? undefined
    : await recognizeAs(home, path, new SiblingFiles(), agents);
  if (misread?.kind !== "foreign" || !misread.identity.tentative) return ids;
  const file = findTranscript(home, idOf(misread));
  return file && lastCursor(file)?.path === path ? [file.id] : [];
}

/** Call it once, when the source's own session has been created. */
export async function archiveMistaken(home: Home, source: ForeignSource): Promise<void> {
  for (const id of (await formerIds(home, source)).filter((each) => findTranscript(home, each))) {
    await holding(lockSession(home, id), () => {
      const file = findTranscript(home, id);
      if (!file) return;
      const writer = new TranscriptWriter(home, file);
      try {
        if (!writer.fold.state.archived) writer.append([{ type: "update", archived: true }]);
      } finally {
        writer.close();
      }
      const message = `An older turnlog took ${source.path} for ${writer.fold.state.source}'s, and imported it as session ${id}. It is now read as ${source.reader.source}'s, in session ${idOf(source)}. The earlier session was archived, and can be deleted.`;
      home.warn({ code: "skipped", message });
    });
  }
}
