import { onlyOne } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { needsDisk } from "../catalog/store-context.js";
import type { GivenSettings } from "../config/layers.js";
import { TurnlogError } from "../model/errors.js";
import { newId } from "../model/ids.js";
import { boolean, checkOptions, count, DRY_RUN, type OptionsOf, object, text } from "../model/options.js";
import { FORMAT_VERSION, type Header } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { EphemeralTranscript } from "../sessions/ephemeral.js";
import { factsFrom, factWriter, SESSION_CHANGES, writeFacts } from "../sessions/facts.js";
import { checkName } from "../sessions/names.js";
import type { OpenTranscript } from "../sessions/open-transcript.js";
import { storedBlobs } from "../sessions/record-source.js";
import { makeOwnFolder } from "../storage/own-folder.js";
import { pace } from "../storage/pace.js";
import { recordFacts } from "../storage/store-log.js";
import { memberFact, registerWorkspace } from "../workspaces/registry.js";
import { isPresent, realPath } from "../workspaces/root.js";
import { Session } from "./session.js";

export const SESSION_OPTIONS = {
  parent: text().flag("--parent S", "make a new session a child of S"),
  ...SESSION_CHANGES,
  /**
   * The folder that the agent works in. By default the session's own or, for a new one, the current folder.
   * A session in a scope has none unless it is given one.
   */
  workdir: text(),
  ephemeral: boolean().flag("-e, --ephemeral", "load nothing and save nothing"),
  /** Load the session, but keep every change in memory. The session then has no `workspace`. */
  dryRun: DRY_RUN,
  /** Settings that override the store's for as long as the session stays open. */
  settings: object<GivenSettings>(),
  /** How long to wait if the session is open elsewhere, in this process or another. Default: about 1 s. */
  waitMs: count(),
};
export type SessionOptions = OptionsOf<typeof SESSION_OPTIONS>;

/**
 * Returns the session's working folder. A workspace stores long output, handoffs and checkpoints, so tenants
 * must not share one by accident. A session in a scope (one tenant's part of the store) has no folder unless
 * it is given one, and that folder becomes its own workspace, even inside a larger project.
 */
function folderFor(
  context: StoreContext,
  given: string | undefined,
  scoped: boolean,
  { dryRun }: SessionOptions,
): string | undefined {
  const { isOnDisk } = context.storage;
  if (given === undefined && (scoped || !isOnDisk)) return undefined;
  if (!isOnDisk) throw needsDisk();
  const folder = realPath(context.path(given));
  if (scoped && !dryRun && context.rootOf(folder) !== folder && !makeOwnFolder(context.home, folder))
    throw new TurnlogError(
      "bad_input",
      `${folder} cannot be a workspace: its .turnlog is not a folder. Remove or rename that file.`,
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
  const { home, storage } = context;
  const own = found.workdir;
  const given = options.workdir ?? (storage.isOnDisk && own && isPresent(own) ? own : undefined);
  const workdir = folderFor(context, given, found.scope !== null, options);
  const settings = await context.sessionSettings(workdir, options.settings);
  const applyOptions = (transcript: OpenTranscript) =>
    writeFacts(factWriter(transcript), factsFrom(options, transcript.fold.state));
  if (options.dryRun) {
    await storage.checkWritable(found.id);
    const copy = await storage.read(found, (source) =>
      EphemeralTranscript.copying(found.id, home.now, source),
    );
    applyOptions(copy);
    return new Session(context, copy, settings, workdir, { dryRun: true });
  }
  // Register the workspace, so that deleting the session finds the output copies and handoffs left there.
  if (workdir && (workdir !== own || found.sourceId) && isPresent(workdir))
    await registerWorkspace(context.home, context.rootOf(workdir));
  const transcript = await storage.open(found.id, { running: true, waitMs: options.waitMs });
  try {
    await transcript.call(() => applyOptions(transcript));
    return new Session(context, transcript, settings, workdir);
  } catch (error) {
    await transcript.close();
    throw error;
  }
}

export async function openSession(
  store: StoreContext,
  reference: string | undefined,
  options: SessionOptions,
): Promise<Session> {
  checkOptions("session", SESSION_OPTIONS, options);
  const { ephemeral, dryRun } = options;
  await pace();
  const name = reference === undefined ? undefined : checkName(reference);
  const parent =
    options.parent === undefined || ephemeral ? undefined : await store.storage.find(options.parent);
  // A child takes its parent's scope, since the two are archived, deleted and totalled together.
  const context = store.within(parent?.scope);
  const { home, storage, scope } = context;
  for (;;) {
    const found =
      name === undefined || ephemeral ? undefined : onlyOne(name, await storage.findExactly(name));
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
      const transcript = new EphemeralTranscript(
        id,
        home.now,
        storage.isOnDisk ? storedBlobs(home) : undefined,
      );
      transcript.append([header]);
      if (scope !== undefined && workdir && !dryRun)
        await recordFacts(home, () => [memberFact(home, id, scope, workdir)]);
      return new Session(context, transcript, settings, workdir, { dryRun });
    }
    if (workdir && isPresent(workdir)) await registerWorkspace(home, context.rootOf(workdir));
    const transcript = await storage.create(header, settings.format);
    if (transcript) return new Session(context, transcript, settings, workdir);
  }
}
