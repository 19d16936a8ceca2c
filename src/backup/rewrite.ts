/** After a scrub, the secret is still in the packs that this machine pushed. They are replaced with the store as it is now. */
import type { StoreContext } from "../catalog/store-context.js";
import { explained, TurnlogError } from "../model/errors.js";
import { scrubbedIn } from "../redaction/scrubbed.js";
import type { Choice } from "./filter.js";
import { pushTo } from "./push.js";
import { withRemote } from "./remote.js";
import { allStates, folderOf, type RemoteState, saveState } from "./state.js";
import { claimPrefix, removeGarbage } from "./upload.js";

export interface Rewritten {
  remote: string;
  rewritten: boolean;
  /** Why not. The next push to that remote does it. */
  message?: string;
  /** The folders of other machines there, which this one never changes. They may hold the secret too. */
  otherMachines: string[];
}

/** What was kept off the remote stays off it. */
const NOTHING_NEW: Choice = {
  narrow: true,
  localIds: async () => new Set(),
  takesSession: () => false,
  takesProject: () => false,
};

function rewrite(context: StoreContext, before: RemoteState): Promise<Rewritten> {
  return withRemote(context, { url: before.url, endpoint: before.endpoint }, {}, async (remote) => {
    const { home, state } = remote;
    await claimPrefix(remote);
    if (state.published)
      await pushTo(context, remote, NOTHING_NEW, { recipients: state.published.recipients });
    await removeGarbage(remote);
    saveState(home, state);
    const rewritten = state.machine === before.machine;
    const message = rewritten
      ? undefined
      : `${remote.where(before.machine)} is no longer this store's to replace.`;
    const others = (await remote.machines()).filter((machine) => machine !== state.machine);
    return {
      remote: remote.url,
      rewritten,
      message,
      otherMachines: others.map((each) => remote.where(each)),
    };
  });
}

/** For every remote that may have something from before the last scrub. Call it holding no lock. */
export async function rewriteRemotes(context: StoreContext): Promise<Rewritten[]> {
  const [results, scrubs] = [[] as Rewritten[], scrubbedIn(context.home)?.generation ?? 0];
  for (const state of allStates(context.home)) {
    const { url, published, proposed, garbage } = state;
    if ((published?.scrubs ?? scrubs) === scrubs && !proposed && garbage.length === 0) continue;
    try {
      results.push(await rewrite(context, state));
    } catch (thrown) {
      const error = explained(thrown);
      if (!(error instanceof TurnlogError)) throw error;
      const message = `${error.message} If this remote is gone for good, forget it by removing ${folderOf(context.home, state)}`;
      results.push({ remote: url, rewritten: false, message, otherMachines: [] });
    }
  }
  return results;
}
