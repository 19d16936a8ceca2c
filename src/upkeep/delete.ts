import { rmSync } from "node:fs";
import { FORMATS } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { lockSession } from "../sessions/session-lock.js";
import { flushFolder } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import type { Lock } from "../storage/lock.js";
import { recordFacts } from "../storage/store-log.js";

/**
 * Deletes sessions, given parents first, or none of them if one is running. Children and sidecars go
 * before what they belong to, so a crash leaves a smaller tree of whole sessions.
 */
export async function deleteSessions(home: Home, sessions: Summary[]): Promise<void> {
  const { paths } = home;
  const locks: Lock[] = [];
  try {
    for (const id of sessions.map((session) => session.id).sort()) locks.push(await lockSession(home, id));
    const imported = sessions.filter((session) => session.sourceId !== null);
    await recordFacts(home, () => imported.map(({ id }) => ({ type: "deleted", id })));
    for (const { id } of sessions.toReversed()) {
      const logs = [paths.notes(id), ...FORMATS.toReversed().map((format) => paths.transcript(id, format))];
      for (const path of [paths.meta(id), paths.usage(id), ...logs.map(paths.torn), ...logs])
        rmSync(path, { force: true });
    }
    if (home.flush) flushFolder(paths.sessions);
  } finally {
    for (const lock of locks) lock.release();
  }
}
