import type { StoreContext } from "../catalog/store-context.js";
import { newId } from "../model/ids.js";
import { checkOptions, count, DRY_RUN, type OptionsOf } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { writeFork } from "../sessions/fork.js";
import { checkName } from "../sessions/names.js";

export const FORK_OPTIONS = {
  at: count().flag("--at SEQ", "the last record to take; by default all"),
  dryRun: DRY_RUN,
};
export type ForkOptions = OptionsOf<typeof FORK_OPTIONS>;

export async function fork(
  context: StoreContext,
  reference: string,
  newName: string,
  options: ForkOptions,
): Promise<Summary> {
  checkOptions("fork", FORK_OPTIONS, options);
  const { at, dryRun = false } = options;
  const name = checkName(newName);
  const origin = await context.storage.find(reference);
  const workdir = origin.workdir ?? undefined;
  return context.within(origin.scope).storage.fork(origin, {
    id: newId(context.home.now()),
    name,
    at,
    dryRun,
    write: (from, copy) => writeFork({ id: origin.id, ...from }, copy, { at, name, workdir }),
  });
}
