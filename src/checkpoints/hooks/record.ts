/** What each of an agent's events does to the ledgers. */

import { turnId } from "../../model/turns.js";
import { workspaceRoot } from "../../workspaces/root.js";
import { beginCapture, type Capture, finishCapture, settleCaptures } from "../capture.js";
import { changeLedger, type Ledger, readLedger, type Site } from "../ledger.js";
import { type Call, type Caller, UNENDED_CALL } from "./events.js";
import {
  closedCapture,
  isCall,
  nextTurnNumber,
  type TurnCount,
  type TurnLabel,
  turnLabelOf,
} from "./history.js";
import { knownSite, rootsFor, type StoreHome, siteAt } from "./sites.js";
import { forgetVisits, noteVisit, visitedSites } from "./visited.js";

export interface HookContext extends StoreHome {
  /** Runs one part of a hook's work, and logs its failure. The parts after it are still worth doing. */
  attempt<T>(work: () => Promise<T>): Promise<T | undefined>;
}

const commitAfter = (site: Site, work: (ledger: Ledger) => unknown): Promise<void> =>
  changeLedger(site, async (ledger) => {
    await work(ledger);
    await ledger.commit();
  });

const projectSite = (hook: HookContext, caller: Caller): Promise<Site> =>
  siteAt(hook, workspaceRoot(caller.project, hook.userHome));

/** It only looks, so that nobody waits for the lock of a workspace that they have no business in. */
async function sitesWithOpen(
  hook: HookContext,
  caller: Caller,
  which: (capture: Capture) => boolean,
): Promise<Site[]> {
  const visited = visitedSites(hook, caller.root);
  const project = visited.length > 0 ? undefined : await knownSite(hook, caller.project);
  const sites: Site[] = [];
  for (const site of project ? [project] : visited) {
    const holds = () => readLedger(site, (ledger) => ledger.open("begin").some(which));
    if (await hook.attempt(holds)) sites.push(site);
  }
  return sites;
}

/** Ends, as unconfirmed, captures whose tools will not report now. Left open, they would sweep up hand edits. */
export async function settle(
  hook: HookContext,
  caller: Caller,
  which: (capture: Capture) => boolean,
): Promise<void> {
  for (const site of await sitesWithOpen(hook, caller, which))
    await hook.attempt(() => commitAfter(site, (ledger) => settleCaptures(ledger, which)));
  const stillOpen = await sitesWithOpen(hook, caller, ({ sessions }) => sessions[0] === caller.root);
  if (stillOpen.length === 0) forgetVisits(hook, caller.root);
}

export async function beginTurn(
  hook: HookContext,
  caller: Caller,
  prompt: string,
  inTranscript: TurnCount,
): Promise<void> {
  await commitAfter(await projectSite(hook, caller), async (ledger) => {
    const turn = turnId(caller.root, nextTurnNumber(ledger, caller.root, inTranscript));
    ledger.add({ type: "turn", session: caller.root, turn, prompt });
    // A slash command runs its shell commands just before the prompt that they are part of is announced.
    for (const capture of ledger.open("begin").filter(isCall(caller, UNENDED_CALL)))
      await finishCapture(ledger, { ...capture, turn, prompt });
  });
}

/** `command` is the call's own, masked. */
export async function beginCall(
  hook: HookContext,
  caller: Caller,
  call: Call,
  command?: string,
): Promise<void> {
  const project = await projectSite(hook, caller);
  const author = {
    sessions: [...new Set([caller.root, caller.session])],
    ...(await readLedger(project, (ledger) => turnLabelOf(ledger, caller))),
    tool: call.tool,
    callId: call.id,
    command,
  };
  for (const [root, files] of await rootsFor(call, project.root, hook.userHome)) {
    await hook.attempt(async () => {
      const site = root === project.root ? project : await siteAt(hook, root);
      noteVisit(site, caller.root);
      await commitAfter(site, async (ledger) => {
        const replaced = call.replaces && ledger.open("begin").findLast(isCall(caller, call.replaces));
        if (replaced) await finishCapture(ledger, replaced);
        await settleCaptures(ledger, isCall(caller, UNENDED_CALL));
        await beginCapture(ledger, author, files);
      });
    });
  }
}

async function finishIn(
  ledger: Ledger,
  caller: Caller,
  call: Call,
  turn: () => Promise<TurnLabel>,
): Promise<void> {
  // Of calls that share an id the newest is taken, since an older one may have been refused, and never run.
  const open = ledger.open("begin").findLast(isCall(caller, call.id));
  const ending = call.failed ? "failed" : "done";
  if (open) return void (await finishCapture(ledger, open, ending));
  const closed = closedCapture(ledger, caller, call);
  if (closed === "reported") return;
  // The record that resumes it is where the next call learns its turn, so it must have the present one.
  if (closed) return void (await finishCapture(ledger, { ...closed, ...(await turn()) }, ending));
  const message = `A call to ${call.tool} has no checkpoint in ${ledger.site.root}: its start was not recorded.`;
  ledger.site.home.warn({ code: "skipped", message });
}

export async function finishCall(hook: HookContext, caller: Caller, call: Call): Promise<void> {
  // The ledgers say where the call began. Its folders may not, now: it may have changed or removed them.
  const sites = await sitesWithOpen(hook, caller, isCall(caller, call.id));
  if (sites.length === 0) {
    const project = workspaceRoot(caller.project, hook.userHome);
    for (const root of (await rootsFor(call, project, hook.userHome)).keys())
      sites.push(await siteAt(hook, root));
  }
  const turn = async () =>
    readLedger(await projectSite(hook, caller), (ledger) => turnLabelOf(ledger, caller));
  for (const site of sites)
    await hook.attempt(() => commitAfter(site, (ledger) => finishIn(ledger, caller, call, turn)));
}
