/** Checking that this machine's prefix is as the store left it, before anything is added to it or copied from it. */
import { expectedError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import type { PrefixHistory } from "./remote/history.js";
import type { Remote } from "./remote/remote.js";
import { acceptProposal } from "./remote/upload.js";
import { ownHistory } from "./rewrite.js";

export interface PrefixFault {
  /**
   * - `gone`: nothing of this machine's is there.
   * - `taken`: the manifest is a later one that this store did not write.
   * - `damaged`: an object is missing, altered or older than the one that was written. A rewrite may repair it.
   */
  kind: "gone" | "taken" | "damaged";
  message: string;
}

/** Settles a push that was cut short. Then, unless the manifest is the one last published, says what became of it. */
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
    return isEmpty
      ? {
          kind: "gone",
          message: `${remote.where(state.machine)} is gone, with all that this store had pushed.`,
        }
      : { kind: "damaged", message: `${where} is missing.` };
  }
  try {
    const { revision = 0 } = await remote.parseManifest(state.machine, bytes);
    if (revision < (state.published?.manifest.revision ?? 0))
      return {
        kind: "damaged",
        message: `${where} has been rolled back: it is older than this store's last push.`,
      };
  } catch (thrown) {
    const { code } = expectedError(thrown);
    if (code === "damaged" && state.published)
      return { kind: "damaged", message: `${where} is cut short or altered.` };
    if (code === "io") throw thrown;
  }
  return { kind: "taken", message: `${where} has been changed, perhaps by a copy of this store.` };
}

/** Also checks that every object is there at its size. `history` is missing if even its pages cannot be read. */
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
    return { fault: fault ?? { kind: "damaged", message } };
  }
  if (fault || !state.published) return { history, fault };
  const [lost] = history.lostFrom(await remote.list(state.machine));
  if (lost)
    return {
      history,
      fault: {
        kind: "damaged",
        message: `${remote.where(state.machine, lost.name)} is missing or cut short.`,
      },
    };
  if (!state.damaged.includes(state.machine)) return { history };
  return {
    history,
    fault: { kind: "damaged", message: `A verification found damage in ${remote.where(state.machine)}.` },
  };
}
