/** From a caller's options to a workspace's ledger: which ledger, which session, which paths. */

import { basename, dirname, join, resolve } from "node:path";
import { HOOKED_AGENTS } from "../agents/registry.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Author } from "../checkpoints/entries.js";
import { rootsElsewhere, sessionInLedgers } from "../checkpoints/find-sessions.js";
import type { TranscriptCommit } from "../checkpoints/journal.js";
import type { Site } from "../checkpoints/ledger.js";
import { type Owner, placeInSession, storedOwner, turnOf } from "../checkpoints/owner.js";
import { ledgerPath, writeTarget } from "../checkpoints/paths.js";
import { unlessRefused } from "../checkpoints/refusal.js";
import { type Reversal, reverse } from "../checkpoints/reverse.js";
import type { ReversalRequest } from "../checkpoints/select.js";
import { checkCount, TurnlogError } from "../model/errors.js";
import { maskedGist } from "../redaction/gist.js";
import { findTranscript } from "../sessions/transcript.js";
import { idAt, registerWorkspace, registryFor } from "../workspaces/registry.js";
import { realPath } from "../workspaces/root.js";
import { findSession } from "./listing.js";
import type { CaptureOptions, ReverseOptions } from "./workspace.js";

/** No workspace has this id, so its ledger is empty. */
export const UNREGISTERED = "none";

/** Where a `Workspace` stands, and the session that it belongs to, if any. */
export interface Place {
  context: StoreContext;
  root: string;
  workdir: string;
  owner?: Owner;
}

/** Looking at a folder that has no checkpoints does not make it a workspace. */
export async function siteOf({ context, root }: Place, { register = false } = {}): Promise<Site> {
  const { home, places } = context;
  const id = register ? await registerWorkspace(home, root) : idAt(await registryFor(home, root), root);
  return { home, id: id ?? UNREGISTERED, root, userHome: places.userHome };
}

export async function sessionInScope(
  place: Place,
  { session, allSessions }: Pick<ReverseOptions, "session" | "allSessions">,
): Promise<string | undefined> {
  if (session === undefined) return allSessions ? undefined : place.owner?.id;
  try {
    return (await findSession(place.context, session)).id;
  } catch (error) {
    if (!(error instanceof TurnlogError) || error.code !== "not_found") throw error;
    const id = await sessionInLedgers(await siteOf(place), session, HOOKED_AGENTS);
    if (id === undefined) throw error;
    return id;
  }
}

/** A link stands for itself and for its target, since a write through it changed the target. */
export function ledgerPaths({ root, workdir }: Place, given: string[] | undefined): string[] | undefined {
  if (given === undefined) return undefined;
  if (
    !Array.isArray(given) ||
    given.length === 0 ||
    given.some((path) => typeof path !== "string" || path === "")
  )
    throw new TurnlogError("bad_usage", '"paths" must be a list of files or folders.');
  return given.flatMap((path) => {
    const absolute = resolve(workdir, path);
    const named = [join(realPath(dirname(absolute)), basename(absolute)), writeTarget(absolute)];
    if (named.includes(root)) return [""];
    const found = named.map((real) => ledgerPath(root, real));
    const covered = found.filter(({ refusal }) => !refusal);
    if (covered.length > 0) return covered.map((each) => each.path);
    throw new TurnlogError("bad_usage", `${path} has no checkpoints: ${found[0]?.refusal}.`);
  });
}

/** A ledger is shown as it is stored, so the secrets in a prompt or a command stay out of it. */
export async function authorFor(place: Place, options: CaptureOptions, usualTool: string): Promise<Author> {
  const { context } = place;
  const owner =
    options.session === undefined
      ? place.owner
      : storedOwner(context.home, (await findSession(context, options.session)).id);
  const { sessions, turn, prompt } = placeInSession(context.home, owner);
  const command = owner?.ephemeral ? undefined : options.command;
  return {
    sessions,
    turn,
    prompt: prompt
      ? (await import("../redaction/mask.js")).maskTitle(prompt, await context.secretFinder())
      : undefined,
    tool: options.tool ?? usualTool,
    callId: options.callId,
    command: command && (await maskedGist(command, "command", await context.redactPatterns())),
  };
}

/** A session that is not hooked has its prompts only in its transcript. */
async function newerTurnInTranscript(
  { context, owner }: Place,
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
  place: Place,
  request: ReversalRequest,
  options: ReverseOptions,
  commit?: TranscriptCommit,
): Promise<Reversal> {
  if ("id" in request) checkCount("A checkpoint's number", request.id ?? -1, 0);
  const { keepUnconfirmed, force, skipConflicts, stat, dryRun } = options;
  if (force && skipConflicts)
    throw new TurnlogError("bad_usage", 'Give "force" or "skipConflicts", not both.');
  const paths = ledgerPaths(place, options.paths);
  const [site, session] = [await siteOf(place), request.session ?? (await sessionInScope(place, options))];
  const empty = site.id === UNREGISTERED;
  const reversal = await reverse(
    site,
    { ...request, session, paths, keepUnconfirmed },
    { force, skipConflicts, stat, commit, dryRun: dryRun || empty },
  );
  if (empty && !dryRun) commit?.append();
  if (request.action === "undo" && request.turn)
    reversal.newerTurn ??= await newerTurnInTranscript(place, reversal);
  if (session && options.session !== undefined && reversal.targets.length === 0)
    reversal.elsewhere = await rootsElsewhere(site, session);
  return unlessRefused(reversal);
}
