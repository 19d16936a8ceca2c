/**
 * Tabs: the sessions that a person has open, in order. They are kept in a text file. Its first line is the
 * position of the active tab, from 0, and each later line names one session. turnlog writes ids, because they
 * survive a rename, but it accepts names too.
 */

import { readFileSync } from "node:fs";
import { findSession, summariesById } from "../catalog/find-session.js";
import { exactMatches } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { ifPresent, writeAtomically } from "../storage/files.js";
import { tabsFile } from "../storage/layout.js";
import { acquire, holding } from "../storage/lock.js";
import { realPath } from "../workspaces/root.js";

export interface Tabs {
  tabs: Summary[];
  /** The session id of the active tab, or null if there are no tabs. */
  active: string | null;
}

type TabIds = { ids: string[]; active: string | undefined };

function read(context: StoreContext): TabIds {
  const text = ifPresent(() => readFileSync(tabsFile(context.places.config), "utf8")) ?? "";
  const lines = text.split(/[\r\n]/).flatMap((line) => line.trim() || []);
  const position = /^-?\d+$/.test(lines[0] ?? "") ? Number(lines.shift()) : 0;
  if (lines.length === 0) return { ids: [], active: undefined };
  const found = context.catalog.read((db) => lines.map((line) => exactMatches(db, line)[0]?.id));
  const ids = [...new Set(found)].filter((id) => id !== undefined);
  return { ids, active: found[position] ?? ids[0] };
}

async function described(context: StoreContext, { ids, active }: TabIds): Promise<Tabs> {
  return { tabs: ids.length > 0 ? await summariesById(context, ids) : [], active: active ?? null };
}

function change(
  context: StoreContext,
  { dryRun }: DryRunOption,
  edit: (open: TabIds) => TabIds,
): Promise<Tabs> {
  if (dryRun) return described(context, edit(read(context)));
  const { home, places } = context;
  return holding(acquire(home.paths.tabsLock, { what: "the list of tabs" }), () => {
    const open = edit(read(context));
    const lines = [Math.max(0, open.ids.indexOf(open.active ?? "")), ...open.ids];
    // Write through a symlink instead of replacing it, since config files are often linked dotfiles.
    writeAtomically(realPath(tabsFile(places.config)), `${lines.join("\n")}\n`, { flush: home.flush });
    return described(context, open);
  });
}

/** Lists the open tabs, skipping any whose session no longer exists. */
export const listTabs = (context: StoreContext): Promise<Tabs> => described(context, read(context));

/** Makes the session the active tab, adding it at the end if it is not open. */
export async function openTab(
  context: StoreContext,
  reference: string,
  options: DryRunOption,
): Promise<Tabs> {
  checkOptions("openTab", DRY_RUN_ONLY, options);
  const { id } = await findSession(context, reference);
  return change(context, options, ({ ids }) => ({ ids: ids.includes(id) ? ids : [...ids, id], active: id }));
}

/** Closes the session's tab, if open. If that tab was active, its neighbour becomes active. */
export async function closeTab(
  context: StoreContext,
  reference: string,
  options: DryRunOption,
): Promise<Tabs> {
  checkOptions("closeTab", DRY_RUN_ONLY, options);
  const { id } = await findSession(context, reference);
  return change(context, options, ({ ids, active }) => {
    const at = ids.indexOf(id);
    const neighbour = ids[at + 1] ?? ids[at - 1];
    return { ids: ids.filter((each) => each !== id), active: active === id ? neighbour : active };
  });
}
