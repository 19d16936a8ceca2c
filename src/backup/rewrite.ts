/** After a scrub, the secret is still in the packs that this machine pushed. They are replaced with the store as it is now. */
import type { StoreContext } from "../catalog/store-context.js";
import { expectedError } from "../model/errors.js";
import { scrubbedIn } from "../redaction/scrubbed.js";
import type { Choice } from "./filter.js";
import { pushTo } from "./push.js";
import { withRemote } from "./remote.js";
import { allStates, folderOf, type RemoteState, saveState } from "./state.js";
import { checkPrefix, removeGarbage } from "./upload.js";

export interface Rewritten {
  remote: string;
  rewritten: boolean;
  /** Nothing that this machine pushed is there, so there was nothing to replace. */
  empty?: true;
  /** Why it was not rewritten, and what to do. */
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
    const others = (await remote.machines()).filter((machine) => machine !== state.machine);
    const result = { remote: remote.url, otherMachines: others.map((each) => remote.where(each)) };
    const [folder, fault] = [remote.where(before.machine), await checkPrefix(remote)];
    // After a fault the state is not saved: the objects may only be on a disk that is not mounted.
    if (fault && (await remote.list(state.machine)).every((name) => name.startsWith("."))) {
      const message = `${remote.url} holds nothing of this machine's. If its disk is not mounted, mount it and scrub again. If it was emptied, push to have a backup again.`;
      return { ...result, rewritten: false, empty: true, message };
    }
    if (fault) {
      const message = `${fault} Push, which starts a new prefix, and then remove ${folder} unless a copy of this store uses it.`;
      return { ...result, rewritten: false, message };
    }
    if (state.published)
      await pushTo(context, remote, NOTHING_NEW, { recipients: state.published.recipients });
    await removeGarbage(remote);
    saveState(home, state);
    if (state.machine === before.machine) return { ...result, rewritten: true };
    return { ...result, rewritten: false, message: `${folder} is no longer this store's to replace.` };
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
      const error = expectedError(thrown);
      const message = `${error.message} If this remote is gone for good, forget it by removing ${folderOf(context.home, state)}`;
      results.push({ remote: url, rewritten: false, message, otherMachines: [] });
    }
  }
  return results;
}
