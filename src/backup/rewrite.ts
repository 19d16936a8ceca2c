/** After a scrub, the secret is still in the packs that this machine pushed. They are replaced with the store as it is now. */
import type { StoreContext } from "../catalog/store-context.js";
import { explained, TurnlogError } from "../model/errors.js";
import { scrubbedIn } from "../redaction/scrubbed.js";
import { acquire, holding } from "../storage/lock.js";
import type { Choice } from "./filter.js";
import { pushTo } from "./push.js";
import { withRemote } from "./remote.js";
import { type Address, allStates, keyOf, loadState, saveState } from "./state.js";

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

async function rewrite(context: StoreContext, address: Address, recipients: string[]): Promise<Rewritten> {
  const { home } = context;
  await holding(acquire(home.paths.remoteLock(keyOf(address)), { what: address.url }), () =>
    saveState(home, { ...loadState(home, address), mustRewrite: true }),
  );
  return withRemote(context, address, {}, async (remote) => {
    const { rewritten } = await pushTo(context, remote, NOTHING_NEW, { recipients });
    const others = (await remote.machines()).filter((machine) => machine !== remote.state.machine);
    const message = rewritten ? undefined : "None of the objects there are this store's to replace.";
    return {
      remote: remote.url,
      rewritten,
      message,
      otherMachines: others.map((each) => remote.where(each)),
    };
  });
}

/** For every remote that the store has sent anything to before its last scrub. Call it holding no lock. */
export async function rewriteRemotes(context: StoreContext): Promise<Rewritten[]> {
  const results: Rewritten[] = [];
  const generation = scrubbedIn(context.home)?.generation;
  for (const { url, endpoint, published, proposed, garbage } of allStates(context.home)) {
    if ((!published || published.scrubs === generation) && !proposed && garbage.length === 0) continue;
    try {
      results.push(await rewrite(context, { url, endpoint }, (proposed ?? published)?.recipients ?? []));
    } catch (thrown) {
      const error = explained(thrown);
      if (!(error instanceof TurnlogError)) throw error;
      results.push({ remote: url, rewritten: false, message: error.message, otherMachines: [] });
    }
  }
  return results;
}
