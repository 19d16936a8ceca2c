/** Gathering a context group's news for one of its members. */

import { explaining, TurnlogError } from "../model/errors.js";
import type { MessageDraft } from "../model/records.js";
import type { WindowEntry } from "../projection/entry.js";
import { groupDigest, MEMBERS_QUOTED } from "../projection/group-digest.js";
import { storedSource } from "../projection/record-source.js";
import { maskText } from "../redaction/mask.js";
import { listSessions } from "./list.js";
import type { StoreContext } from "./store-context.js";

/** Another member's trouble must not cost this one its prompt, so it is only a warning. */
export async function groupNews(
  context: StoreContext,
  { id, group }: { id: string; group: string },
  window: readonly WindowEntry[],
): Promise<MessageDraft | undefined> {
  try {
    return await explaining(async () => {
      const everyone = { group, allProjects: true, archived: "both", roots: false } as const;
      const { sessions } = await listSessions(context, { ...everyone, limit: MEMBERS_QUOTED + 1 });
      const others = sessions
        .filter((member) => member.id !== id && member.scope === (context.scope ?? null))
        .slice(0, MEMBERS_QUOTED);
      if (others.length === 0) return undefined;
      const members = others.map(async (member) => {
        const find = await context.secretFinder(member.workdir ?? undefined);
        return {
          id: member.id,
          label: member.name ?? member.title ?? member.id,
          backwards: storedSource(context.home, member.id).backwards(),
          mask: (text: string) => maskText(text, find),
        };
      });
      return groupDigest(await Promise.all(members), window);
    });
  } catch (error) {
    if (!(error instanceof TurnlogError)) throw error;
    context.home.warn({
      code: "skipped",
      message: `The prompt goes without the group's news. ${error.message}`,
    });
    return undefined;
  }
}
