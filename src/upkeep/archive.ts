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
