/**
 * A capture records how another program's tool changes files, by comparing them before and after it runs. A
 * named capture watches the files that the tool names. Any other capture scans the whole workspace.
 *
 * Captures overlap, and some tools never report their end. So each writer of the ledger (the workspace's
 * checkpoint log) first credits new changes to the open captures, in `seen` records. Changes made while no
 * capture is open are the user's, and are not recorded.
 */
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ifPresent } from "../storage/files.js";
import { realPath, writeTarget } from "../workspaces/root.js";
import { joinChanges, recordedSince, unrecordedParts } from "./attribution.js";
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
import { type Checkout, commitAfter, type Ledger } from "./ledger.js";
import { writablePath } from "./paths.js";
import type { Scanned } from "./scan.js";

export type Capture = Recorded<"begin">;

/** A capture that stays open this long is abandoned: no tool runs so long, so its agent has exited. */
const ABANDONED_MS = 2 * 60 * 60 * 1000;
/** A named capture that began this long before a shell command is not credited with changes during it. */
const RECENT_MS = 60_000;

/** Begins a capture, and returns the function that ends it. The ledger is unlocked in between. */
export async function openCapture(
  checkout: Checkout,
  author: Author,
  files?: string[],
): Promise<() => Promise<void>> {
  const begun = await commitAfter(checkout, (ledger) => beginCapture(ledger, author, files));
  return async () => {
    if (begun) await commitAfter(checkout, (ledger) => finishCapture(ledger, begun));
  };
}

const scan = async (ledger: Ledger, command?: Capture): Promise<Scanned> =>
  (await import("./scan.js")).scanWorkspace(ledger, command?.time);

function namedChanges(ledger: Ledger, capture: Capture): Change[] {
  const recorded = recordedSince(ledger, capture.seq);
  return (capture.watched ?? []).flatMap(({ path, before }) =>
    unrecordedParts({ path, before, after: ledger.observe(path), at: ledger.nextSeq }, recorded.get(path)),
  );
}

function credit(ledger: Ledger, capture: Capture | undefined, files: Change[]): void {
  if (capture && files.length > 0) ledger.add({ type: "seen", of: capture.seq, files });
}

/** Credits changes to the open named captures, newest first: the later tool more likely ran. */
export function creditNamedCaptures(ledger: Ledger, which: (capture: Capture) => boolean = () => true): void {
  for (const capture of ledger.open("begin").reverse()) {
    if (capture.watched && which(capture)) credit(ledger, capture, namedChanges(ledger, capture));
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
  const credited = ledger
    .since(capture.seq)
    .flatMap((record) => (record.type === "seen" && record.of === capture.seq ? record.files : []));
  // The checkpoint joins a path's changes into one, but a capture that began between them needs each.
  const creditedPaths = new Set(credited.map(({ path }) => path));
  const followUps = changes.filter(({ path }) => creditedPaths.has(path));
  credit(ledger, capture, followUps);
  const files = joinChanges([...credited, ...changes]);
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
  creditNamedCaptures(
    ledger,
    (other) =>
      !confirmed || (other.sessions[0] !== capture.sessions[0] && Date.parse(other.time) > began - RECENT_MS),
  );
  const scanned = await scan(ledger, capture);
  if ("refusal" in scanned) return close(ledger, capture, [], ending, scanned.refusal);
  // If this capture was abandoned, credit the changes to a later command that is still running.
  const running = confirmed
    ? undefined
    : ledger.open("begin").findLast((other) => !other.watched && other.seq > capture.seq);
  if (running) credit(ledger, running, scanned.changes);
  const lost = scanned.first ? "The scan from before a command was lost." : undefined;
  return close(ledger, capture, running ? [] : scanned.changes, ending, lost);
}

/** Ends the open captures that match `which` as unconfirmed: their tools never reported an end. */
export async function settleCaptures(
  ledger: Ledger,
  which: (capture: Capture) => boolean = () => true,
): Promise<void> {
  for (const capture of ledger.open("begin").filter(which)) await endCapture(ledger, capture, "unreported");
}

/** Watches a link and its target: a write changes the target, but a save by rename replaces the link. */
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
 * Records the state before a tool runs: of the absolute paths in `files`, or else of the whole workspace. The
 * tool may start once the ledger commits. Warns and returns undefined if nothing can be watched.
 */
export async function beginCapture(
  ledger: Ledger,
  author: Author,
  files?: string[],
): Promise<Capture | undefined> {
  await recover(ledger);
  const now = ledger.checkout.home.now().getTime();
  await settleCaptures(ledger, (capture) => now - Date.parse(capture.time) > ABANDONED_MS);
  // Naming a folder means everything in it, which needs a scan.
  if (files && !files.some((file) => ifPresent(() => statSync(file))?.isDirectory())) {
    const paths = watchedPaths(ledger, files);
    if (paths.length === 0) return undefined;
    creditNamedCaptures(ledger, (other) => other.watched?.some(({ path }) => paths.includes(path)) ?? false);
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
  creditNamedCaptures(ledger);
  const running = ledger.open("begin").findLast((capture) => !capture.watched);
  const scanned = await scan(ledger, running);
  if ("refusal" in scanned) {
    const message = `This command has no checkpoint: ${scanned.refusal}`;
    ledger.checkout.home.warn({ code: "skipped", message });
    return void ledger.add({ type: "cancel", reason: scanned.refusal });
  }
  credit(ledger, running, scanned.changes);
  // The saved scan is the capture's "before", so it must be on disk before the `begin` record.
  await ledger.commit();
  const marks = await markRepositories(ledger.checkout, scanned.repositories);
  return ledger.add({ type: "begin", ...author, marks });
}

/**
 * Ends a capture whose tool reported its end. If an undo closed the capture while the tool ran, the tool's
 * later changes get a checkpoint of their own.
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
