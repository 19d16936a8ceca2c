/** Resuming or creating a session, as its writer. */

import { findSession, upToDate } from "../catalog/list.js";
import { isNameFree, warnIfShadowing } from "../catalog/names.js";
import { findExactly, onlyOne } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { GivenSettings } from "../config/layers.js";
import { checkCount, TurnlogError } from "../model/errors.js";
import { newId } from "../model/ids.js";
import { FORMAT_VERSION, type Header } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { createSession } from "../sessions/create.js";
import { EphemeralTranscript } from "../sessions/ephemeral.js";
import { factsFrom, type SessionChanges, writeFacts } from "../sessions/facts.js";
import { checkName } from "../sessions/names.js";
import { checkWritable } from "../sessions/preview.js";
import { readRecords, requireTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { pace } from "../storage/pace.js";
import { makeOwnFolder } from "../workspaces/own-folder.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { isPresent, realPath } from "../workspaces/root.js";
import { Session } from "./session.js";

export interface SessionOptions extends SessionChanges {
  /**
   * The folder that the agent works in. By default the session's own or, for a new one, the current folder.
   * A session in a scope has none unless it is given one.
   */
  workdir?: string;
  /** Load nothing and save nothing. */
  ephemeral?: boolean;
  /** Load the session, and keep every change to it in memory. It has no `workspace`. */
  dryRun?: boolean;
  /** The session that a new one is a child of. */
  parent?: string;
  /** They come before the store's, for as long as the session stays open. */
  settings?: GivenSettings;
  /** How long to wait if it is open elsewhere, in this process or another. About a second unless given. */
  waitMs?: number;
}

/**
 * A workspace holds long output, handoffs and checkpoints, so tenants must not share one by accident. A session in a
 * scope has no folder unless it is given one, and that folder becomes a workspace, even inside a larger project.
 */
function folderFor(
  context: StoreContext,
  given: string | undefined,
  scoped: boolean,
  { dryRun }: SessionOptions,
): string | undefined {
  if (scoped && given === undefined) return undefined;
  const folder = realPath(context.path(given));
  if (scoped && !dryRun && context.rootOf(folder) !== folder && !makeOwnFolder(context.home, folder))
    throw new TurnlogError(
      "bad_input",
      `${folder} cannot be a workspace: its .turnlog is not a folder. Remove that.`,
    );
  return folder;
}

async function resume(
  context: StoreContext,
  found: Summary,
  options: SessionOptions,
  parentId?: string,
): Promise<Session> {
  if (parentId !== undefined && parentId !== found.parentId) {
    throw new TurnlogError(
      "bad_usage",
      `Session ${found.name ?? found.id} exists, and is not a child of ${parentId}. Choose another name.`,
    );
  }
  const [{ workdir: own } = found] = await upToDate(context, [found]);
  const given = options.workdir ?? (own && isPresent(own) ? own : undefined);
  const workdir = folderFor(context, given, found.scope !== null, options);
  const settings = await context.sessionSettings(workdir, options.settings);
  if (options.dryRun) {
    const { home } = context;
    await checkWritable(home, found.id);
    const copy = EphemeralTranscript.copying(
      found.id,
      home.now,
      readRecords(home, requireTranscript(home, found.id)),
    );
    const { state } = copy.fold;
    writeFacts({ state, append: (drafts) => copy.append(drafts) }, factsFrom(options, state));
    return new Session(context, copy, settings, workdir, { dryRun: true });
  }
  // Deleting a session looks for its readable copies and handoffs in the workspaces that the store knows.
  if (workdir && (workdir !== own || found.sourceId) && isPresent(workdir))
    await registerWorkspace(context.home, context.rootOf(workdir));
  const writer = await TranscriptWriter.open(context.home, found.id, {
    running: true,
    waitMs: options.waitMs,
  });
  try {
    const { state } = writer.fold;
    writeFacts({ state, append: (drafts) => writer.append(drafts) }, factsFrom(options, state));
    return new Session(context, writer, settings, workdir);
  } catch (error) {
    writer.close();
    throw error;
  }
}

export async function openSession(
  store: StoreContext,
  reference: string | undefined,
  options: SessionOptions,
): Promise<Session> {
  const { ephemeral, dryRun } = options;
  await pace();
  checkCount("waitMs", options.waitMs, 0);
  const name = reference === undefined ? undefined : checkName(reference);
  const parent =
    options.parent === undefined || ephemeral ? undefined : await findSession(store, options.parent);
  // A family is archived, deleted and added up as one, so it lies within one scope.
  const context = store.within(parent?.scope);
  const { home, catalog, scope } = context;
  for (;;) {
    const found = name === undefined || ephemeral ? undefined : onlyOne(name, findExactly(catalog, name));
    if (found) return resume(context, found, options, parent?.id);

    const workdir = folderFor(context, options.workdir, scope !== undefined, options);
    const settings = await context.sessionSettings(workdir, options.settings);
    const id = newId(home.now());
    const header: Header = {
      type: "header",
      format: FORMAT_VERSION,
      id,
      source: "turnlog",
      scope,
      name,
      ...factsFrom(options),
      parentId: parent?.id,
      workdir,
    };
    if (ephemeral || dryRun) {
      const transcript = new EphemeralTranscript(id, home.now);
      transcript.append([header]);
      return new Session(context, transcript, settings, workdir, { dryRun });
    }
    if (name !== undefined) warnIfShadowing(home, catalog, name);
    if (workdir && isPresent(workdir)) await registerWorkspace(home, context.rootOf(workdir));
    const writer = await createSession(
      home,
      header,
      settings.format,
      () => name === undefined || isNameFree(context, name),
    );
    if (writer) return new Session(context, writer, settings, workdir);
  }
}
