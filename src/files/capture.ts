/**
 * Recording what another program's tool does to files: a look before, and a look after.
 *
 * Captures overlap, and some are never told that their tool has ended. So whoever comes to the ledger
 * first sets aside, for the captures that are open, the changes that it would otherwise take for its own
 * or for the person's. What changes while no capture is open is the person's, and is not recorded.
 */
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ifPresent } from "../storage/files.js";
import { realPath, writeTarget } from "../workspaces/root.js";
import { joinChanges, leftOver, recordedSince } from "./attribution.js";
import {
  type Author,
  authorOf,
  type Change,
  type Checkpoint,
  foldersAbove,
  isNewIgnoredFolder,
  type Recorded,
} from "./entries.js";
import { activitySince, markRepositories } from "./git/activity.js";
import { recover } from "./journal.js";
import { type Checkout, changeLedger, type Ledger } from "./ledger.js";
import { writablePath } from "./paths.js";
import type { Scanned } from "./scan.js";

export type Capture = Recorded<"begin">;

/** No tool runs this long. Its agent is gone. */
const ABANDONED_MS = 2 * 60 * 60 * 1000;
/** A tool that names its files and began this long before a command did is not what changed them during it. */
const RECENT_MS = 60_000;

/** Begins a capture, and gives the function that ends it. The ledger is free in between. */
export async function openCapture(
  checkout: Checkout,
  author: Author,
  files?: string[],
): Promise<() => Promise<void>> {
  const begun = await changeLedger(checkout, async (ledger) => {
    const capture = await beginCapture(ledger, author, files);
    await ledger.commit();
    return capture;
  });
  return async () => {
    if (!begun) return;
    await changeLedger(checkout, async (ledger) => {
      await finishCapture(ledger, begun);
      await ledger.commit();
    });
  };
}

const scan = async (ledger: Ledger, command?: Capture): Promise<Scanned> =>
  (await import("./scan.js")).scanWorkspace(ledger, command?.time);

function namedChanges(ledger: Ledger, capture: Capture): Change[] {
  const recorded = recordedSince(ledger, capture.seq);
  return (capture.watched ?? []).flatMap(({ path, before }) =>
    leftOver({ path, before, after: ledger.observe(path), at: ledger.nextSeq }, recorded.get(path)),
  );
}

function setAside(ledger: Ledger, capture: Capture | undefined, files: Change[]): void {
  if (capture && files.length > 0) ledger.add({ type: "seen", of: capture.seq, files });
}

/** Newest first: of two tools that named a file, the later is the likelier to have run. */
export function sweepNamed(ledger: Ledger, which: (capture: Capture) => boolean = () => true): void {
  for (const capture of ledger.open("begin").reverse()) {
    if (capture.watched && which(capture)) setAside(ledger, capture, namedChanges(ledger, capture));
  }
}

/** How a capture ended: its tool reported success or failure, or never reported at all. */
export type Ending = "done" | "failed" | "unreported";

async function close(
  ledger: Ledger,
  capture: Capture,
  changes: Change[],
  ending: Ending,
  reason?: string,
): Promise<Checkpoint | undefined> {
  const held = ledger
    .since(capture.seq)
    .flatMap((record) => (record.type === "seen" && record.of === capture.seq ? record.files : []));
  // The checkpoint joins the steps, and a capture that began between two of them needs them apart.
  const again = new Set(held.map(({ path }) => path));
  setAside(
    ledger,
    capture,
    changes.filter(({ path }) => again.has(path)),
  );
  const files = joinChanges([...held, ...changes]);
  const unreported = ending === "unreported" || undefined;
  if (files.every(isNewIgnoredFolder))
    return void ledger.add({ type: "cancel", ends: capture.seq, reason, unconfirmed: unreported });
  // A tool that names its files writes nothing when it fails. A shell command that fails often does.
  const failed = (ending === "failed" && capture.watched !== undefined) || undefined;
  const paths = files.map(({ path }) => path);
  const git = await activitySince(ledger.checkout, capture.marks, paths, capture.command);
  return ledger.add({
    type: "checkpoint",
    id: ledger.nextId,
    ends: capture.seq,
    action: "write",
    ...authorOf(capture),
    observed: capture.watched ? undefined : true,
    unconfirmed: unreported ?? failed,
    failed,
    git,
    files,
  });
}

async function endCapture(ledger: Ledger, capture: Capture, ending: Ending): Promise<Checkpoint | undefined> {
  if (capture.watched) return close(ledger, capture, namedChanges(ledger, capture), ending);
  const confirmed = ending !== "unreported";
  const began = Date.parse(capture.time);
  sweepNamed(
    ledger,
    (other) =>
      !confirmed || (other.sessions[0] !== capture.sessions[0] && Date.parse(other.time) > began - RECENT_MS),
  );
  const scanned = await scan(ledger, capture);
  if ("refusal" in scanned) return close(ledger, capture, [], ending, scanned.refusal);
  // A command that is known to be running has the better claim than one that has been given up on.
  const running = confirmed
    ? undefined
    : ledger.open("begin").findLast((other) => !other.watched && other.seq > capture.seq);
  if (running) setAside(ledger, running, scanned.changes);
  const lost = scanned.first ? "The scan from before a command was lost." : undefined;
  return close(ledger, capture, running ? [] : scanned.changes, ending, lost);
}

/** Ends, as unconfirmed, the open captures that `which` picks. */
export async function settleCaptures(
  ledger: Ledger,
  which: (capture: Capture) => boolean = () => true,
): Promise<void> {
  for (const capture of ledger.open("begin").filter(which)) await endCapture(ledger, capture, "unreported");
}

/** A write through a link changes its target, and an editor that saves by renaming replaces the link. Both are watched. */
function watchedPaths(ledger: Ledger, files: string[]): string[] {
  const { home } = ledger.checkout;
  const paths = files.flatMap((file) =>
    [...new Set([join(realPath(dirname(file)), basename(file)), writeTarget(file)])].flatMap((real) => {
      const { path, refusal } = writablePath(ledger, real);
      if (!refusal)
        return [...foldersAbove(path).filter((folder) => ledger.observe(folder).kind !== "folder"), path];
      home.warn({ code: "skipped", message: `A write to ${path} has no checkpoint: ${refusal}.` });
      return [];
    }),
  );
  return [...new Set(paths)];
}

/**
 * Looks before a tool runs: at the absolute paths in `files` or, without them, at the whole workspace.
 * The tool may start once the ledger has committed. Gives nothing, and warns, if there is nothing to watch.
 */
export async function beginCapture(
  ledger: Ledger,
  author: Author,
  files?: string[],
): Promise<Capture | undefined> {
  await recover(ledger);
  const now = ledger.checkout.home.now().getTime();
  await settleCaptures(ledger, (capture) => now - Date.parse(capture.time) > ABANDONED_MS);
  // A folder stands for all that is in it, which only a scan sees.
  if (files && !files.some((file) => ifPresent(() => statSync(file))?.isDirectory())) {
    const paths = watchedPaths(ledger, files);
    if (paths.length === 0) return undefined;
    sweepNamed(ledger, (other) => other.watched?.some(({ path }) => paths.includes(path)) ?? false);
    const nested = [...new Set(paths.flatMap(foldersAbove))].filter((folder) =>
      existsSync(join(ledger.checkout.root, folder, ".git")),
    );
    const marks = await markRepositories(ledger.checkout, nested);
    return ledger.add({
      type: "begin",
      ...author,
      watched: paths.map((path) => ({ path, before: ledger.observe(path) })),
      marks,
    });
  }
  sweepNamed(ledger);
  const running = ledger.open("begin").findLast((capture) => !capture.watched);
  const scanned = await scan(ledger, running);
  if ("refusal" in scanned) {
    ledger.checkout.home.warn({
      code: "skipped",
      message: `This command has no checkpoint: ${scanned.refusal}`,
    });
    return void ledger.add({ type: "cancel", reason: scanned.refusal });
  }
  setAside(ledger, running, scanned.changes);
  // The baseline is the "before", so it must be safe before the record that relies on it.
  await ledger.commit();
  const marks = await markRepositories(ledger.checkout, scanned.repositories);
  return ledger.add({ type: "begin", ...author, marks });
}

/**
 * The tool has reported its end. An undo may have closed its capture while it ran: then what it has
 * done since gets a checkpoint of its own.
 */
export async function finishCapture(
  ledger: Ledger,
  capture: Capture,
  ending: Ending = "done",
): Promise<Checkpoint | undefined> {
  await recover(ledger);
  if (ledger.open("begin").some(({ seq }) => seq === capture.seq)) return endCapture(ledger, capture, ending);
  const resumed = ledger.add({
    type: "begin",
    ...authorOf(capture),
    watched: capture.watched,
    marks: capture.marks,
  });
  return capture.watched
    ? close(ledger, resumed, namedChanges(ledger, capture), ending)
    : endCapture(ledger, { ...resumed, time: capture.time }, ending);
}
