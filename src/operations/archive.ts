import { familyOf, findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { requireTranscript } from "../sessions/transcript.js";
import { whileIdle } from "../sessions/while-idle.js";
import { TranscriptWriter } from "../sessions/writer.js";
import type { Home } from "../storage/home.js";
import { changeSession } from "./update.js";

/** Archives or restores sessions that no writer has open. A `local` change stays on this machine. */
export function archiveSessions(
  home: Home,
  sessions: Summary[],
  change: { archived: boolean; local?: true },
): Promise<void> {
  const changing = sessions.filter((session) => session.archived !== change.archived);
  return whileIdle(home, changing, () => {
    for (const { id } of changing) {
      const writer = new TranscriptWriter(home, requireTranscript(home, id));
      try {
        writer.append([{ type: "update", ...change }]);
      } finally {
        writer.close();
      }
    }
  });
}

/** Archives or restores a session and its descendants. Archiving only hides them from lists and searches. */
export async function setArchived(
  context: StoreContext,
  reference: string,
  archived: boolean,
  options: DryRunOption,
): Promise<Summary> {
  checkOptions(archived ? "archive" : "restore", DRY_RUN_ONLY, options);
  const { id } = await findSession(context, reference);
  const family = await familyOf(context, id);
  const open = family.filter((member) => context.sessions.get(member.id)?.isOpen);
  const others = family.filter((member) => !open.includes(member));
  if (options.dryRun) {
    const changing = others.filter((member) => member.archived !== archived);
    await whileIdle(context.home, changing, () => {});
    return { ...(await findSession(context, id)), archived };
  }
  await archiveSessions(context.home, others, { archived });
  for (const member of open)
    await changeSession(context, member.id, (writer) => {
      if ((writer.state.archived ?? false) !== archived) writer.append([{ type: "update", archived }]);
    });
  return findSession(context, id);
}
