/** What each of an agent's events does to the ledgers. */
import { closeSync, existsSync, readFileSync, rmSync, statSync, writeSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { asArray, tryParse } from "../../model/json.js";
import { turnId } from "../../model/turns.js";
import { ifPresent, openCreating } from "../../storage/files.js";
import { workspaceLayout } from "../../storage/layout.js";
import { registerWorkspace } from "../../workspaces/registry.js";
import { isWithin, realPath, workspaceRoot, writeTarget } from "../../workspaces/root.js";
import { beginCapture, type Capture, finishCapture, settleCaptures } from "../capture.js";
import { type Checkout, changeLedger, type Ledger, readLedger } from "../ledger.js";
import { type Call, type Caller, UNENDED_CALL } from "./events.js";
import {
  closedCapture,
  isCall,
  nextTurnNumber,
  type TurnCount,
  type TurnLabel,
  turnLabelOf,
} from "./history.js";

export interface HookContext extends StoreHome {
  /** Runs one part of a hook's work, and logs its failure. The parts after it are still worth doing. */
  attempt<T>(work: () => Promise<T>): Promise<T | undefined>;
}

// Which ledgers a call belongs in. A person undoes a turn from where they started the agent, so all that
// lies within that workspace is recorded there, nested repositories too, wherever the agent has gone since.
// Another project that the agent reaches into keeps its own record.

/** A store, and the home folder of its user. */
export type StoreHome = Pick<Checkout, "home" | "userHome">;

async function siteAt({ home, userHome }: StoreHome, root: string): Promise<Checkout> {
  // Registering marks the folder, which would bring back one that has been removed.
  if (!ifPresent(() => statSync(root))?.isDirectory())
    throw new TurnlogError("not_found", `There is no folder ${root}, so nothing in it has a checkpoint.`);
  return { home, userHome, root, id: await registerWorkspace(home, root) };
}

/** The workspace that a folder is in, unless it has never been registered. */
async function knownSite(base: StoreHome, folder: string): Promise<Checkout | undefined> {
  const root = workspaceRoot(folder, base.userHome);
  return existsSync(workspaceLayout(root).marker) ? siteAt(base, root) : undefined;
}

/** Whether a scan of `root` goes into `folder`. It would not for a worktree kept in an ignored folder. */
async function scanReaches(root: string, folder: string, userHome: string): Promise<boolean> {
  if (!isWithin(folder, root) || isWithin(realPath(userHome), root)) return false;
  const { isScanned } = await import("../ignore-rules.js");
  return isScanned(root, relative(root, folder).split(sep));
}

/** A folder that is in no project falls to the session's workspace, whose ledger says that it is not covered. */
async function rootFor(folder: string, project: string, userHome: string): Promise<string> {
  const nearest = workspaceRoot(folder, userHome);
  // A project is a folder that claims what is in it. An unmarked one does not, nor does a home folder or /tmp.
  const isProject = nearest !== project && workspaceRoot(join(nearest, "-"), userHome) === nearest;
  return isProject && !(await scanReaches(project, nearest, userHome)) ? nearest : project;
}

/** The root of each workspace to watch during a call, with the files to watch there; none for a scan. */
async function rootsFor(
  call: Call,
  project: string,
  userHome: string,
): Promise<Map<string, string[] | undefined>> {
  const roots = new Map<string, string[] | undefined>();
  for (const file of call.files ?? []) {
    const root = await rootFor(dirname(writeTarget(file)), project, userHome);
    roots.set(root, [...(roots.get(root) ?? []), file]);
  }
  // A command that runs somewhere else can still write to the project.
  if (!call.files)
    roots.set(project, undefined).set(await rootFor(call.folder, project, userHome), undefined);
  return roots;
}

function visitedSites({ home, userHome }: StoreHome, session: string): Checkout[] {
  const lines = ifPresent(() => readFileSync(home.paths.visited(session), "utf8"))?.split("\n") ?? [];
  return [...new Set(lines)].flatMap((line) => {
    const [id, root] = asArray(tryParse(line));
    const sound = typeof id === "string" && /^[0-9a-f]+$/.test(id) && typeof root === "string";
    return sound ? [{ home, userHome, id, root }] : [];
  });
}

function noteVisit(checkout: Checkout, session: string): void {
  if (visitedSites(checkout, session).some(({ id, root }) => id === checkout.id && root === checkout.root))
    return;
  const fd = openCreating(checkout.home.paths.visited(session), "a");
  try {
    writeSync(fd, `\n${JSON.stringify([checkout.id, checkout.root])}`);
  } finally {
    closeSync(fd);
  }
}

/**
 * The workspaces where a session may have open captures, so that a hook need not look in every ledger.
 * The list is only a hint: without it, the session's own project is still looked in, and a capture
 * elsewhere is ended by the next undo there.
 */
const forgetVisits = ({ home }: StoreHome, session: string): void =>
  rmSync(home.paths.visited(session), { force: true });

const commitAfter = (checkout: Checkout, work: (ledger: Ledger) => unknown): Promise<void> =>
  changeLedger(checkout, async (ledger) => {
    await work(ledger);
    await ledger.commit();
  });

const projectSite = (hook: HookContext, caller: Caller): Promise<Checkout> =>
  siteAt(hook, workspaceRoot(caller.project, hook.userHome));

/** It only looks, so that nobody waits for the lock of a workspace that they have no business in. */
async function sitesWithOpen(
  hook: HookContext,
  caller: Caller,
  which: (capture: Capture) => boolean,
): Promise<Checkout[]> {
  const visited = visitedSites(hook, caller.root);
  const project = visited.length > 0 ? undefined : await knownSite(hook, caller.project);
  const sites: Checkout[] = [];
  for (const checkout of project ? [project] : visited) {
    const holds = () => readLedger(checkout, (ledger) => ledger.open("begin").some(which));
    if (await hook.attempt(holds)) sites.push(checkout);
  }
  return sites;
}

/** Ends, as unconfirmed, captures whose tools will not report now. Left open, they would sweep up hand edits. */
export async function settle(
  hook: HookContext,
  caller: Caller,
  which: (capture: Capture) => boolean,
): Promise<void> {
  for (const checkout of await sitesWithOpen(hook, caller, which))
    await hook.attempt(() => commitAfter(checkout, (ledger) => settleCaptures(ledger, which)));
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
      const checkout = root === project.root ? project : await siteAt(hook, root);
      noteVisit(checkout, caller.root);
      await commitAfter(checkout, async (ledger) => {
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
  const message = `A call to ${call.tool} has no checkpoint in ${ledger.checkout.root}: its start was not recorded.`;
  ledger.checkout.home.warn({ code: "skipped", message });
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
  for (const checkout of sites)
    await hook.attempt(() => commitAfter(checkout, (ledger) => finishIn(ledger, caller, call, turn)));
}
