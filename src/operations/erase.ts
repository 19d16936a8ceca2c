/** Erases everything that a scope (one tenant's part of the store) has. The storage does the work. */

import type { ErasedData } from "../catalog/session-storage.js";
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import type { Deleted } from "./delete.js";
import { copiesOf } from "./delete.js";

export interface Erased extends ErasedData {
  /** The sessions outside the scope that were imported as copies of its sessions. They are not removed. */
  copies: Deleted["copies"];
}

/** Throws if this store has one of the scope's sessions open. An ephemeral session has no lock to show it. */
export function checkErasable({ scope, sessions }: StoreContext, options: DryRunOption): void {
  checkOptions("erase", DRY_RUN_ONLY, options);
  for (const [id, session] of options.dryRun ? [] : sessions)
    if (session.isOpen && session.summary().scope === scope)
      throw new TurnlogError("running", `Nothing was erased: session ${id} is open. Close it first.`);
}

export function erase(
  { scope, storage }: StoreContext,
  { dryRun = false }: DryRunOption,
): Promise<ErasedData> {
  if (scope === undefined) throw new TurnlogError("bad_usage", "Only a scope can be erased.");
  return storage.erase(scope, dryRun);
}

/** Adds the copies to an erasure's result. `whole` is the store that the scope is a part of. */
export async function withCopies(whole: StoreContext, erased: ErasedData): Promise<Erased> {
  return { ...erased, copies: copiesOf(erased.sessions, await whole.storage.derived()) };
}
