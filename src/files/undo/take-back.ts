/** The entry point for undo and its variants: resolves the options, runs the undo, and throws if refused. */

import { checkCount } from "../../model/errors.js";
import { maskedGist } from "../../secrets/gist.js";
import { findTranscript } from "../../sessions/transcript.js";
import { finderIfMasking } from "../../workspaces/environment.js";
import { rootsElsewhere } from "../find-sessions.js";
import type { TranscriptCommit } from "../journal.js";
import type { ReverseOptions } from "../options.js";
import { storedOwner, turnOf } from "../owner.js";
import { checkoutOf, ledgerPaths, sessionInScope, UNREGISTERED, type WorkspaceScope } from "../scope.js";
import { throwIfRefused } from "./refusal.js";
import type { ReversalRequest } from "./select.js";
import { type Reversal, undoCheckpoints } from "./undo.js";

/** Finds a turn newer than the undone one in the transcript, the only record of prompts without hooks. */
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

export async function takeBack(
  scope: WorkspaceScope,
  request: ReversalRequest,
  options: ReverseOptions,
  commit?: TranscriptCommit,
): Promise<Reversal> {
  if ("id" in request) checkCount("A checkpoint's number", request.id ?? -1, 0);
  const { keepUnconfirmed, force, skipConflicts, stat, dryRun } = options;
  const paths = ledgerPaths(scope, options.paths);
  const checkout = await checkoutOf(scope);
  const session = request.session ?? (await sessionInScope(scope, options));
  const empty = checkout.id === UNREGISTERED;
  const findSecrets = await finderIfMasking(scope.context, options, scope.root);
  const reversal = await undoCheckpoints(
    checkout,
    { ...request, session, paths, keepUnconfirmed },
    { force, skipConflicts, stat, commit, findSecrets, dryRun: dryRun || empty },
  );
  if (empty && !dryRun) commit?.append();
  if (request.action === "undo" && request.turn)
    reversal.newerTurn ??= await newerTurnInTranscript(scope, reversal);
  if (session && options.session !== undefined && reversal.targets.length === 0)
    reversal.elsewhere = await rootsElsewhere(checkout, session);
  return throwIfRefused(reversal);
}
