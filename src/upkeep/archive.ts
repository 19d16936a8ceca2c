import { familyOf, findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Summary } from "../model/summary.js";
import { requireTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import type { Home } from "../storage/home.js";
import { whileIdle } from "./idle.js";

export function archiveSessions(home: Home, sessions: Summary[], archived: boolean): Promise<void> {
  const changing = sessions.filter((session) => session.archived !== archived);
  return whileIdle(home, changing, () => {
    for (const { id } of changing) {
      const writer = new TranscriptWriter(home, requireTranscript(home, id), { release() {} });
      try {
        writer.append([{ type: "update", archived }]);
      } finally {
        writer.close();
      }
    }
  });
}

/** Only whether lists and searches show the session changes. Its descendants go with it. */
export async function setArchived(
  context: StoreContext,
  reference: string,
  archived: boolean,
): Promise<Summary> {
  const { id } = await findSession(context, reference);
  await archiveSessions(context.home, await familyOf(context, id), archived);
  return findSession(context, id);
}
