/** What each of an agent's events does to the ledgers. */
import { beginCapture, type Capture, finishCapture, settleCaptures } from "../../checkpoints/capture.js";
import { changeLedger, type Ledger, readLedger, type Site } from "../../checkpoints/ledger.js";
import { workspaceRoot } from "../../workspaces/root.js";
import type { Call, Caller } from "./payload.js";
import { closedCapture, isCall, type Turn, turnOf } from "./recall.js";
import { activeSites, type Base, rootsFor, siteAt } from "./sites.js";

export interface Recorder extends Base {
  /** Runs one part of a hook's work, and logs its failure. The parts after it are still worth doing. */
  attempt<T>(work: () => Promise<T>): Promise<T | undefined>;
}

const commitAfter = (site: Site, work: (ledger: Ledger) => unknown): Promise<void> =>
  changeLedger(site, async (ledger) => {
    await work(ledger);
    await ledger.commit();
  });

const projectSite = (recorder: Recorder, caller: Caller): Promise<Site> =>
  siteAt(recorder, workspaceRoot(caller.project, recorder.userHome));

/** It only looks, so that nobody waits for the lock of a workspace that they have no business in. */
async function sitesWithOpen(recorder: Recorder, which: (capture: Capture) => boolean): Promise<Site[]> {
  const sites: Site[] = [];
  for (const site of activeSites(recorder)) {
    const holds = () => readLedger(site, (ledger) => ledger.open("begin").some(which));
    if (await recorder.attempt(holds)) sites.push(site);
  }
  return sites;
}

/** Ends, as unconfirmed, captures whose tools will not report now. Left open, they would sweep up hand edits. */
export async function settle(recorder: Recorder, which: (capture: Capture) => boolean): Promise<void> {
  for (const site of await sitesWithOpen(recorder, which))
    await recorder.attempt(() => commitAfter(site, (ledger) => settleCaptures(ledger, which)));
}

export async function beginTurn(recorder: Recorder, caller: Caller, prompt: string): Promise<void> {
  const site = await projectSite(recorder, caller);
  await commitAfter(site, (ledger) => {
    const turn = `${caller.root}@${site.id}:${ledger.nextSeq}`;
    ledger.add({ type: "turn", session: caller.root, turn, prompt });
  });
}

export async function beginCall(recorder: Recorder, caller: Caller, call: Call): Promise<void> {
  const project = await projectSite(recorder, caller);
  const author = {
    sessions: [...new Set([caller.root, caller.session])],
    ...(await readLedger(project, (ledger) => turnOf(ledger, caller))),
    tool: call.tool,
    callId: call.id,
  };
  for (const [root, files] of await rootsFor(call, project.root, recorder.userHome)) {
    await recorder.attempt(async () =>
      commitAfter(root === project.root ? project : await siteAt(recorder, root), async (ledger) => {
        const replaced = call.replaces && ledger.open("begin").findLast(isCall(caller, call.replaces));
        if (replaced) await finishCapture(ledger, replaced);
        await beginCapture(ledger, author, files);
      }),
    );
  }
}

async function finishIn(
  ledger: Ledger,
  caller: Caller,
  call: Call,
  turn: () => Promise<Turn>,
): Promise<void> {
  // Of calls that share an id the newest is taken, since an older one may have been refused, and never run.
  const open = ledger.open("begin").findLast(isCall(caller, call.id));
  if (open) return void (await finishCapture(ledger, open));
  const closed = closedCapture(ledger, caller, call);
  if (closed === "reported") return;
  // The record that resumes it is where the next call learns its turn, so it must have the present one.
  if (closed) return void (await finishCapture(ledger, { ...closed, ...(await turn()) }));
  const message = `A call to ${call.tool} has no checkpoint in ${ledger.site.root}: its start was not recorded.`;
  ledger.site.home.warn({ code: "skipped", message });
}

export async function finishCall(recorder: Recorder, caller: Caller, call: Call): Promise<void> {
  // The ledgers say where the call began. Its folders may not, now: it may have changed or removed them.
  const sites = await sitesWithOpen(recorder, isCall(caller, call.id));
  if (sites.length === 0) {
    const project = workspaceRoot(caller.project, recorder.userHome);
    for (const root of (await rootsFor(call, project, recorder.userHome)).keys())
      sites.push(await siteAt(recorder, root));
  }
  const turn = async () =>
    readLedger(await projectSite(recorder, caller), (ledger) => turnOf(ledger, caller));
  for (const site of sites)
    await recorder.attempt(() => commitAfter(site, (ledger) => finishIn(ledger, caller, call, turn)));
}
