/**
 * Records an agent's hook events in ledgers (workspaces' checkpoint logs).
 *
 * A user undoes a turn from where the agent was started, so changes are recorded there, even in nested
 * repositories. A change in a project that this workspace's scans do not enter goes to that project's ledger.
 */
import { closeSync, existsSync, readFileSync, statSync, writeSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { TurnlogError } from "../../model/errors.js";
import { asArray, tryParse } from "../../model/json.js";
import { turnId } from "../../model/turns.js";
import { ifPresent, openCreating, removeFile } from "../../storage/files.js";
import { workspaceLayout } from "../../storage/layout.js";
import { registerWorkspace } from "../../workspaces/registry.js";
import { isWithin, realPath, workspaceRoot, writeTarget } from "../../workspaces/root.js";
import { beginCapture, type Capture, finishCapture, settleCaptures } from "../capture.js";
import { type Checkout, commitAfter, type Ledger, readLedger } from "../ledger.js";
import { type Call, type Caller, UNENDED_CALL } from "./events.js";
import {
  closedCapture,
  isCall,
  isLatestPrompt,
  nextTurnNumber,
  type TurnCount,
  type TurnLabel,
  turnLabelOf,
} from "./history.js";
import { mayOnlyRead } from "./read-only-programs.js";

export interface HookContext extends StoreHome {
  /** Runs one part of a hook's work. A failure is logged, not thrown, so that later parts still run. */
  attempt<T>(work: () => Promise<T>): Promise<T | undefined>;
}

/** A store, and the home folder of its user. */
export type StoreHome = Pick<Checkout, "home" | "userHome" | "env">;

async function checkoutAt({ home, userHome, env }: StoreHome, root: string): Promise<Checkout> {
  // Registering writes a marker in the folder, which would recreate a folder that was removed.
  if (!ifPresent(() => statSync(root))?.isDirectory())
    throw new TurnlogError("not_found", `There is no folder ${root}, so nothing in it has a checkpoint.`);
  return { home, userHome, env, root, id: await registerWorkspace(home, root) };
}

/** Returns the workspace that contains `folder`, or undefined if it was never registered. */
async function knownCheckout(base: StoreHome, folder: string): Promise<Checkout | undefined> {
  const root = workspaceRoot(folder, base.userHome);
  return existsSync(workspaceLayout(root).marker) ? checkoutAt(base, root) : undefined;
}

/** Whether a scan of `root` enters `folder`. Scans skip ignored folders and linked worktrees. */
async function scanReaches(
  root: string,
  folder: string,
  { home, userHome, env }: StoreHome,
): Promise<boolean> {
  if (!isWithin(folder, root) || isWithin(realPath(userHome), root)) return false;
  const { IgnoreRules } = await import("../ignore-rules.js");
  return new IgnoreRules({ home, userHome, env, root }).isScanned(
    relative(root, folder).replaceAll(sep, "/"),
  );
}

/** Returns the root of `folder`'s own project if a scan of `project` would miss it, or else `project`. */
async function rootFor(folder: string, project: string, base: StoreHome): Promise<string> {
  const { userHome } = base;
  const nearest = workspaceRoot(folder, userHome);
  // `nearest` is a real project only if it is also the root of a path inside it ("-" is an arbitrary name).
  // That is not so for a folder without `.git` or `.turnlog`, for a home folder, or for /tmp.
  const isProject = nearest !== project && workspaceRoot(join(nearest, "-"), userHome) === nearest;
  return isProject && !(await scanReaches(project, nearest, base)) ? nearest : project;
}

/**
 * Returns the roots of the workspaces to watch during a call. Each maps to the files to watch there, or to
 * undefined if the whole workspace must be scanned.
 */
async function rootsFor(
  { otherFolders = [] }: Caller,
  call: Call,
  project: string,
  base: StoreHome,
): Promise<Map<string, string[] | undefined>> {
  const others: string[] = [];
  for (const folder of otherFolders.filter(existsSync)) {
    const root = workspaceRoot(folder, base.userHome);
    if (root !== project && !(await scanReaches(project, root, base))) others.push(root);
  }
  const rootOf = (folder: string) =>
    rootFor(folder, others.find((root) => isWithin(folder, root)) ?? project, base);

  const roots = new Map<string, string[] | undefined>();
  for (const file of call.files ?? []) {
    const root = await rootOf(dirname(writeTarget(file)));
    roots.set(root, [...(roots.get(root) ?? []), file]);
  }
  // A command that runs somewhere else can still write to the project, and to the other open folders.
  if (!call.files)
    for (const root of [project, ...others, await rootOf(call.folder)]) roots.set(root, undefined);
  return roots;
}

/**
 * Lists the workspaces where a session may have open captures (tool calls being recorded). The list is only a
 * hint. If it is lost, callers still check the session's own project, and a capture that is left open in
 * another workspace is ended by the next undo there.
 */
function visitedCheckouts({ home, userHome, env }: StoreHome, session: string): Checkout[] {
  const lines = ifPresent(() => readFileSync(home.paths.visited(session), "utf8"))?.split("\n") ?? [];
  return [...new Set(lines)].flatMap((line) => {
    const [id, root] = asArray(tryParse(line));
    const isValid = typeof id === "string" && /^[0-9a-f]+$/.test(id) && typeof root === "string";
    return isValid ? [{ home, userHome, env, id, root }] : [];
  });
}

function noteVisit(checkout: Checkout, session: string): void {
  if (
    visitedCheckouts(checkout, session).some(({ id, root }) => id === checkout.id && root === checkout.root)
  )
    return;
  const fd = openCreating(checkout.home.paths.visited(session), "a");
  try {
    writeSync(fd, `\n${JSON.stringify([checkout.id, checkout.root])}`);
  } finally {
    closeSync(fd);
  }
}

const projectCheckout = (hook: HookContext, caller: Caller): Promise<Checkout> =>
  checkoutAt(hook, workspaceRoot(caller.project, hook.userHome));

/** Returns the workspaces with a matching open capture. Locks no ledger, to avoid waiting on others. */
async function checkoutsWithOpen(
  hook: HookContext,
  caller: Caller,
  which: (capture: Capture) => boolean,
): Promise<Checkout[]> {
  const visited = visitedCheckouts(hook, caller.root);
  const project = visited.length > 0 ? undefined : await knownCheckout(hook, caller.project);
  const checkouts: Checkout[] = [];
  for (const checkout of project ? [project] : visited) {
    const holds = () => readLedger(checkout, (ledger) => ledger.open("begin").some(which));
    if (await hook.attempt(holds)) checkouts.push(checkout);
  }
  return checkouts;
}

/** Ends captures whose tools will never report. Left open, they would record the user's own edits. */
export async function endUnreportedCaptures(
  hook: HookContext,
  caller: Caller,
  which: (capture: Capture) => boolean,
): Promise<void> {
  for (const checkout of await checkoutsWithOpen(hook, caller, which))
    await hook.attempt(() => commitAfter(checkout, (ledger) => settleCaptures(ledger, which)));
  const stillOpen = await checkoutsWithOpen(hook, caller, ({ sessions }) => sessions[0] === caller.root);
  if (stillOpen.length === 0) removeFile(hook.home.paths.visited(caller.root));
}

/** Whether the turn that the agent calls `caller.turn` is the session's latest in the ledger. */
export async function isTurnBegun(hook: HookContext, caller: Caller): Promise<boolean> {
  const project = await projectCheckout(hook, caller);
  return readLedger(project, (ledger) => isLatestPrompt(ledger, caller.root, caller.turn ?? ""));
}

export async function beginTurn(
  hook: HookContext,
  caller: Caller,
  prompt: string,
  inTranscript: TurnCount,
): Promise<void> {
  await commitAfter(await projectCheckout(hook, caller), async (ledger) => {
    const key = caller.mayRepeat ? caller.turn : undefined;
    if (key !== undefined && isLatestPrompt(ledger, caller.root, key)) return;
    const turn = turnId(caller.root, nextTurnNumber(ledger, caller.root, inTranscript));
    ledger.add({ type: "turn", session: caller.root, turn, prompt, key });
    // A slash command's shell commands run just before the hook for its prompt, so they belong to this new
    // turn.
    for (const capture of ledger.open("begin").filter(isCall(caller, UNENDED_CALL)))
      await finishCapture(ledger, { ...capture, turn, prompt });
  });
}

/** Whether a call is a shell command that is certain to write no file, and so needs no capture. */
export async function isReadOnly(hook: HookContext, { command, isPosixShell }: Call): Promise<boolean> {
  if (!isPosixShell || !command || !mayOnlyRead(command)) return false;
  return (await hook.attempt(async () => (await import("./shell-command.js")).onlyReads(command))) ?? false;
}

/**
 * Ends the captures of earlier calls that report no end of their own, and that must be over now that `call`
 * is starting.
 */
async function endPrecedingCaptures(ledger: Ledger, caller: Caller, call: Call): Promise<void> {
  const replaced = call.replaces && ledger.open("begin").findLast(isCall(caller, call.replaces));
  if (replaced) await finishCapture(ledger, replaced);
  await settleCaptures(ledger, isCall(caller, UNENDED_CALL));
}

/** Handles the start of a read-only call. It locks and writes no ledger, unless it ends a capture. */
export async function beginReadOnlyCall(hook: HookContext, caller: Caller, call: Call): Promise<void> {
  const precedes = (capture: Capture) =>
    [UNENDED_CALL, call.replaces].some((id) => id !== undefined && isCall(caller, id)(capture));
  for (const checkout of await checkoutsWithOpen(hook, caller, precedes))
    await hook.attempt(() => commitAfter(checkout, (ledger) => endPrecedingCaptures(ledger, caller, call)));
}

/** Starts capturing file changes in each workspace that a call may write to. `command` must be masked. */
export async function beginCall(
  hook: HookContext,
  caller: Caller,
  call: Call,
  command?: string,
): Promise<void> {
  const project = await projectCheckout(hook, caller);
  const author = {
    sessions: [...new Set([caller.root, caller.session])],
    ...(await readLedger(project, (ledger) => turnLabelOf(ledger, caller))),
    tool: call.tool,
    callId: call.id,
    command,
  };
  for (const [root, files] of await rootsFor(caller, call, project.root, hook)) {
    await hook.attempt(async () => {
      const checkout = root === project.root ? project : await checkoutAt(hook, root);
      noteVisit(checkout, caller.root);
      await commitAfter(checkout, async (ledger) => {
        if (caller.mayRepeat && ledger.open("begin").some(isCall(caller, call.id))) return;
        await endPrecedingCaptures(ledger, caller, call);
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
  // Among calls that share an id, take the newest: an older one may have been refused and never run.
  const open = ledger.open("begin").findLast(isCall(caller, call.id));
  const ending = call.failed ? "failed" : "done";
  const { command, isPosixShell, folder } = call;
  const findOutputs = async () =>
    isPosixShell && command ? (await import("./shell-command.js")).namedOutputs(command, folder) : [];
  if (open) return void (await finishCapture(ledger, open, ending, findOutputs));
  const closed = closedCapture(ledger, caller, call);
  if (closed === "reported") return;
  // The next call reads its turn from the new `begin` record, so that record needs the current turn.
  if (closed)
    return void (await finishCapture(ledger, { ...closed, ...(await turn()) }, ending, findOutputs));
  const message = `A call to ${call.tool} has no checkpoint in ${ledger.checkout.root}: its start was not recorded.`;
  ledger.checkout.home.warn({ code: "skipped", message });
}

export async function finishCall(hook: HookContext, caller: Caller, call: Call): Promise<void> {
  // Ask the ledgers where the call began, since the call may have moved or removed its folders.
  const checkouts = await checkoutsWithOpen(hook, caller, isCall(caller, call.id));
  if (checkouts.length === 0) {
    // Test for a read-only command only if no capture is open. Another hook may have rewritten the command
    // since its capture began, and an open capture must always be ended.
    if (await isReadOnly(hook, call)) return;
    const project = workspaceRoot(caller.project, hook.userHome);
    for (const root of (await rootsFor(caller, call, project, hook)).keys())
      checkouts.push(await checkoutAt(hook, root));
  }
  const turn = async () =>
    readLedger(await projectCheckout(hook, caller), (ledger) => turnLabelOf(ledger, caller));
  for (const checkout of checkouts)
    await hook.attempt(() => commitAfter(checkout, (ledger) => finishIn(ledger, caller, call, turn)));
}
