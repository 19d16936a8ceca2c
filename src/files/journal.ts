/**
 * Makes turnlog's own file changes atomic. An `intent` record, with the files' current content, is written
 * before any file is touched. If no later record ends the intent, the next command that changes files rolls
 * it back, so the interrupted command can simply be run again. An intent whose changes had all been made is
 * recorded as a checkpoint instead.
 */

import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../model/ids.js";
import { hasRewindAt } from "../sessions/turns.js";
import { ifPresent, ifReadable, isTemporary, removeFile } from "../storage/files.js";
import { fitToDisk } from "./aliases.js";
import {
  authorOf,
  type Change,
  type Checkpoint,
  type FileState,
  foldersAbove,
  type Operation,
  type Recorded,
  sameContent,
  sameState,
} from "./entries.js";
import { presentActivity } from "./git/activity.js";
import { type Checkout, changeLedger, type Ledger, readLedger, wasInterrupted } from "./ledger.js";
import { flushNames, isInPlace, passesThroughAbsent, peekState, putAll, respellingsIn } from "./put.js";

type Intent = Recorded<"intent">;

/**
 * A rewind changes files and a transcript together. The record that `append` writes at `seq` is the commit
 * point: after a crash, the file changes are kept if it exists, and rolled back if not.
 */
export interface TranscriptCommit {
  /** Where `append` will write. Missing for an in-memory session, which cannot survive a crash anyway. */
  record?: { session: string; seq: number };
  append(): void;
}

function conclude(ledger: Ledger, intent: Intent, files = intent.files, unconfirmed?: true): Checkpoint {
  const { action, targets, partial, foreign, git, seq } = intent;
  return ledger.add({
    type: "checkpoint",
    id: ledger.nextId,
    ends: seq,
    action,
    targets,
    partial,
    foreign,
    git,
    ...authorOf(intent),
    unconfirmed,
    files,
  });
}

/** Whether `now` is a change's result. New content is enough, since a disk such as exFAT keeps no modes. */
const isApplied = ({ before, after }: Change, now: FileState) =>
  sameContent(before, after) ? sameState(now, after) : sameContent(now, after);

/** Whether turnlog could have left the state `now` while applying or rolling back `change`. */
function isOwnWrite(ledger: Ledger, change: Change, now: FileState): boolean {
  if (isApplied(change, now)) return true;
  if (passesThroughAbsent(change)) return now.kind === "absent" || now.kind === "folder";
  if (now.kind !== "file" || !isInPlace(now, change.after)) return false;
  const present = ledger.blobs.read(now.blob);
  return [change.before, change.after].some(
    (state) =>
      state.kind === "file" && ledger.blobs.read(state.blob).subarray(0, present.length).equals(present),
  );
}

/** Rolls back an intent's changes. Files that were edited since are left alone, and are returned. */
async function rollBack(ledger: Ledger, intent: Intent): Promise<Change[]> {
  const { root } = ledger.checkout;
  const back: Change[] = [];
  const left: Change[] = [];
  for (const folder of new Set(intent.files.map(({ path }) => dirname(path)))) {
    const names =
      folder === "." || peekState(ledger, folder).kind === "folder"
        ? ifReadable(() => readdirSync(join(root, folder)))
        : [];
    for (const name of (names ?? []).filter(isTemporary)) removeFile(join(root, folder, name));
  }
  const respellings = respellingsIn(intent.files);
  for (const change of intent.files) {
    const now = ledger.observe(change.path);
    if (sameState(now, change.before)) continue;
    // A respelled file is renamed first, and then given its new content.
    const removal = respellings.get(change);
    const isRenamed = removal !== undefined && sameContent(now, removal.before);
    if (isRenamed || isOwnWrite(ledger, change, now))
      back.push({ ...change, before: now, after: change.before });
    else left.push(change);
  }
  const leaving = new Set(back.filter(({ after }) => after.kind === "absent").map(({ path }) => path));
  const hasOtherFiles = ({ path, before, after }: Change) =>
    before.kind === "folder" &&
    after.kind !== "folder" &&
    (ifPresent(() => readdirSync(join(root, path), { recursive: true, encoding: "utf8" })) ?? []).some(
      (inner) => !leaving.has(`${path}/${inner.replaceAll("\\", "/")}`),
    );
  const coming = new Set(back.filter(({ after }) => after.kind === "folder").map(({ path }) => path));
  const reachable = ({ path }: Change) =>
    foldersAbove(path).every((folder) => coming.has(folder) || peekState(ledger, folder).kind === "folder");
  const safe = back.filter((change) => !hasOtherFiles(change) && reachable(change));
  const { changes, collisions } = fitToDisk(
    ledger,
    safe,
    new Set(back.filter(hasOtherFiles).map(({ path }) => path)),
  );
  await putAll(ledger, changes);
  const collided = new Set(collisions.map(({ change }) => change.path));
  return [...left, ...intent.files.filter(({ path }) => collided.has(path))];
}

/** Completes or rolls back each interrupted intent. Every command that changes files calls this first. */
export async function recover(ledger: Ledger): Promise<void> {
  for (const intent of ledger.open("intent")) {
    const what = `The ${intent.action} that was interrupted at ${intent.time}`;
    const warn = (message: string) => ledger.checkout.home.warn({ code: "interrupted", message });
    const finished = intent.rewind
      ? hasRewindAt(ledger.checkout.home, intent.rewind.session, intent.rewind.seq)
      : intent.files.every((change) => isApplied(change, ledger.observe(change.path, sha256)));
    if (finished) {
      if (ledger.writable) await flushNames(ledger, intent.files);
      const { id } = conclude(ledger, intent);
      if (ledger.writable) warn(`${what} had finished. It is checkpoint ${id}.`);
    } else if (ledger.writable) {
      const left = await rollBack(ledger, intent);
      // The write may have landed before the later edit, so keep a checkpoint that can undo it.
      if (intent.action === "write" && left.length > 0) conclude(ledger, intent, left, true);
      else ledger.add({ type: "cancel", ends: intent.seq });
      const edited = left.map(({ path }) => path).join(", ");
      const except = left.length > 0 ? `, except in what was edited since: ${edited}` : "";
      warn(`${what} has been rolled back${except}.`);
    } else if (wasInterrupted(ledger.checkout.home, ledger.checkout.id, intent.seq))
      warn(`${what} is not finished. The next command that changes files rolls it back.`);
    await ledger.commit();
  }
}

export function recoverNow(checkout: Checkout, { dryRun = false } = {}): Promise<boolean> {
  if (dryRun)
    return readLedger(checkout, (ledger) =>
      ledger.open("intent").some(({ seq }) => wasInterrupted(checkout.home, checkout.id, seq)),
    );
  return changeLedger(checkout, async (ledger) => {
    const interrupted = ledger.open("intent").length > 0;
    await recover(ledger);
    return interrupted;
  });
}

export async function perform(
  ledger: Ledger,
  operation: Operation,
  commit?: TranscriptCommit,
): Promise<Checkpoint> {
  // Every blob is verified before any file is touched.
  for (const { after } of operation.files) if (after.kind === "file") ledger.blobs.read(after.blob);
  const intent = ledger.add({
    type: "intent",
    ...operation,
    git: await presentActivity(ledger.checkout),
    rewind: commit?.record,
    files: operation.files.map((change) => ({ ...change, at: ledger.nextSeq })),
  });
  await ledger.commit();
  try {
    await putAll(ledger, intent.files);
    commit?.append();
  } catch (error) {
    await rollBack(ledger, intent);
    ledger.add({ type: "cancel", ends: intent.seq });
    await ledger.commit();
    throw error;
  }
  const checkpoint = conclude(ledger, intent);
  await ledger.commit();
  return checkpoint;
}
