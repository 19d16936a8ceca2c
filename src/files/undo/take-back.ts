/** The entry point for undo and its variants: resolves the options, runs the undo, and throws if refused. */

import { checkCount, TurnlogError } from "../../model/errors.js";
import { checkedRange } from "../../model/options.js";
import { maskedGist } from "../../secrets/gist.js";
import { findTranscript } from "../../sessions/transcript.js";
import { finderIfMasking } from "../../workspaces/environment.js";
import { earlierSession, firstWriteIn, newestSessionIn } from "../find-sessions.js";
import type { TranscriptCommit } from "../journal.js";
import type { Checkout } from "../ledger.js";
import type { ReverseOptions } from "../options.js";
import { storedOwner, turnOf } from "../owner.js";
import {
  checkoutOf,
  ledgerPaths,
  sessionInScope,
  sourceFor,
  sourceOfSession,
  UNREGISTERED,
  type WorkspaceScope,
} from "../scope.js";
import { throwIfRefused } from "./refusal.js";
import { writtenInTurns } from "./rewind.js";
import type { ReversalRequest } from "./select.js";
import { type Reversal, undoCheckpoints } from "./undo.js";

/**
 * Finds a turn newer than the undone one in the transcript. Without hooks, only the transcript records
 * prompts.
 */
async function newerTurnInTranscript(
  { context, owner }: WorkspaceScope,
  { targets }: Reversal,
): Promise<Reversal["newerTurn"]> {
  const { turn, turnNumber } = targets[0] ?? {};
  const root = turn?.split("#")[0];
  if (!root || typeof turnNumber !== "number") return null;
  const session =
    owner?.id === root ? owner : findTranscript(context.home, root) && storedOwner(context.home, root);
  const newest = session && turnOf(session);
  if (!newest || newest.number <= turnNumber) return null;
  const prompt = await maskedGist(newest.prompt, "prompt", await context.redactPatterns());
  return { sessionId: root, number: newest.number, prompt: prompt || null };
}

/** Returns the session whose turns are counted if none is named: the one that worked here last. */
async function sessionOfTurns(checkout: Checkout): Promise<string> {
  const session = await newestSessionIn(checkout);
  if (session) return session;
  const message = `Turns are counted within a session, and no session has worked in ${checkout.root}. Name the session.`;
  throw new TurnlogError("bad_usage", message, { hint: "list-sessions" });
}

export async function takeBack(
  scope: WorkspaceScope,
  given: ReversalRequest,
  options: ReverseOptions,
  commit?: TranscriptCommit,
): Promise<Reversal> {
  const isRange = given.action === "revert" && typeof given.id === "object";
  if ("id" in given && !isRange) checkCount("A checkpoint's number", (given.id as number) ?? -1, 0);
  if (options.checkout !== undefined && options.session === undefined)
    throw new TurnlogError("bad_usage", "To take back another checkout's changes, name the session too.");
  const { keepUnconfirmed, force, skipConflicts, stat, dryRun, expect } = options;
  const paths = ledgerPaths(scope, options.paths);
  const found = await (given.session ? sourceOfSession(scope, given.session) : sourceFor(scope, options));
  const source = {
    ...found,
    foreign: found.foreign.filter(({ prefix }) => prefix !== undefined),
  };
  const register = source.foreign.length > 0 && !dryRun;
  const checkout = register ? await checkoutOf(scope, { register }) : found.checkout;

  const request = { ...given, paths, keepUnconfirmed };
  request.session = source.session ?? (await sessionInScope(scope, options));
  if (request.action === "undo" && request.turns) {
    const range = checkedRange("turns", request.turns);
    request.session ??= await sessionOfTurns(checkout);
    if (found.elsewhere.length === 0)
      request.includes = await writtenInTurns(scope, checkout, request.session, range, found.foreign);
  }
  const empty = checkout.id === UNREGISTERED;
  const findSecrets = await finderIfMasking(scope.context, options, scope.root);
  const [unrelated] = source.foreign.length === 0 && !commit ? found.foreign : [];
  if (unrelated && source.session && !(await firstWriteIn(checkout, checkout.id, source.session))) {
    const message = `That session wrote in ${unrelated.root}, which is gone or on another machine, and ${scope.root} is not a checkout of the same repository. Run this in one that is.`;
    throw new TurnlogError("not_found", message, { hint: "relink" });
  }
  const reversal = await undoCheckpoints(checkout, request, {
    source,
    force,
    skipConflicts,
    stat,
    expect,
    commit,
    findSecrets,
    dryRun: dryRun || empty,
  });
  if (empty && !dryRun) commit?.append();
  if (request.action === "undo" && request.turn)
    reversal.newerTurn ??= await newerTurnInTranscript(scope, reversal);
  if (reversal.targets.length === 0) {
    if (options.session !== undefined) reversal.elsewhere = found.elsewhere;
    if (request.action === "undo" && !request.session) reversal.earlier = await earlierSession(checkout);
  }
  return throwIfRefused(reversal);
}
