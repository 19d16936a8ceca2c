/** Checks that this machine's prefix (its folder on a remote) is as the store left it, before it is used. */
import { expectedError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import type { PrefixHistory } from "./remote/history.js";
import type { Remote } from "./remote/remote.js";
import { acceptProposal } from "./remote/upload.js";
import { ownHistory } from "./rewrite.js";

export interface PrefixFault {
  /**
   * - `gone`: the prefix is missing or empty.
   * - `taken`: the prefix has a manifest that this store did not write.
   * - `damaged`: an object is missing, altered or rolled back. A rewrite may repair it.
   */
  kind: "gone" | "taken" | "damaged";
  message: string;
}

const damaged = (message: string): PrefixFault => ({ kind: "damaged", message });

/**
 * Returns a fault unless the remote's manifest is the last one that this store published. First settles an
 * interrupted push, which counts as published if its manifest reached the remote.
 */
export async function manifestFault(remote: Remote): Promise<PrefixFault | undefined> {
  const { state } = remote;
  const where = remote.where(state.machine, "manifest");
  const bytes = await remote.manifestBytes(state.machine);
  const found = bytes && sha256(bytes);
  if (found !== undefined && found === state.proposed?.sha256) acceptProposal(state);
  state.proposed = undefined;
  if (found === state.published?.sha256) return undefined;
  if (!bytes) {
    const isEmpty = [...(await remote.list(state.machine)).keys()].every((name) => name.startsWith("."));
    if (!isEmpty) return damaged(`${where} is missing.`);
    const message = `${remote.where(state.machine)} is gone, with all that this store had pushed.`;
    return { kind: "gone", message };
  }
  try {
    const { revision = 0 } = await remote.parseManifest(state.machine, bytes);
    if (revision < (state.published?.manifest.revision ?? 0))
      return damaged(`${where} has been rolled back: it is older than this store's last push.`);
  } catch (thrown) {
    const { code } = expectedError(thrown);
    if (code === "damaged" && state.published) return damaged(`${where} is cut short or altered.`);
    if (code === "io") throw thrown;
  }
  return { kind: "taken", message: `${where} has been changed, perhaps by a copy of this store.` };
}

/** Checks the manifest, and each object's presence and size. A damaged manifest page gives no `history`. */
export async function inspectOwnPrefix(
  remote: Remote,
): Promise<{ history?: PrefixHistory; fault?: PrefixFault }> {
  const { state } = remote;
  const fault = await manifestFault(remote);
  let history: PrefixHistory;
  try {
    history = await ownHistory(remote);
  } catch (thrown) {
    const { code, message } = expectedError(thrown);
    if (code !== "damaged") throw thrown;
    return { fault: fault ?? damaged(message) };
  }
  if (fault || !state.published) return { history, fault };
  const [lost] = history.lostFrom(await remote.list(state.machine));
  if (lost)
    return { history, fault: damaged(`${remote.where(state.machine, lost.name)} is missing or cut short.`) };
  if (!state.damaged.includes(state.machine)) return { history };
  return { history, fault: damaged(`A verification found damage in ${remote.where(state.machine)}.`) };
}
