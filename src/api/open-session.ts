/** Resumes or creates a session, and opens it for writing. */
import { findSession, withLiveFields } from "../catalog/find-session.js";
import { isNameFree, warnIfShadowing } from "../catalog/names.js";
import { findExactly, onlyOne } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { GivenSettings } from "../config/layers.js";
import { TurnlogError } from "../model/errors.js";
import { newId } from "../model/ids.js";
import { boolean, checkOptions, count, DRY_RUN, type OptionsOf, object, text } from "../model/options.js";
import { type Draft, FORMAT_VERSION, type Format, type Header } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { EphemeralTranscript } from "../sessions/ephemeral.js";
import { factsFrom, SESSION_CHANGES, writeFacts } from "../sessions/facts.js";
import { checkName } from "../sessions/names.js";
import { checkWritable } from "../sessions/preview.js";
import { lockNames, lockSession } from "../sessions/session-lock.js";
import { staging } from "../sessions/staged.js";
import { readRecords, requireTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { makeOwnFolder } from "../storage/own-folder.js";
import { pace } from "../storage/pace.js";
import { registerWorkspace } from "../workspaces/registry.js";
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
 * Creates a session and returns its writer. Returns undefined if the name is taken: `isNameFree` checks that
 * while the lock on session names is held.
 */
async function createSession(
  home: Home,
  header: Header & Draft,
  format: Format,
  isNameFree: () => boolean,
): Promise<TranscriptWriter | undefined> {
  const lock = await lockSession(home, header.id, { running: true });
  let writer: TranscriptWriter | undefined;
  try {
    writer = await holding(lockNames(home), () => {
      if (!isNameFree()) return undefined;
      return staging(home, header.id, format, (staged) => {
        staged.append([header]);
        staged.publish();
        return new TranscriptWriter(home, staged.file, lock);
      });
    });
    return writer;
  } finally {
    if (!writer) lock.release();
  }
}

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
  if (scoped && given === undefined) return undefined;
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
  const [{ workdir: own } = found] = await withLiveFields(context, [found]);
  const given = options.workdir ?? (own && isPresent(own) ? own : undefined);
  const workdir = folderFor(context, given, found.scope !== null, options);
  const settings = await context.sessionSettings(workdir, options.settings);
  if (options.dryRun) {
    const { home } = context;
    await checkWritable(home, found.id);
    const records = readRecords(home, requireTranscript(home, found.id));
    const copy = EphemeralTranscript.copying(found.id, home.now, records);
    const { state } = copy.fold;
    writeFacts({ state, append: (drafts) => copy.append(drafts) }, factsFrom(options, state));
    return new Session(context, copy, settings, workdir, { dryRun: true });
  }
  // Register the workspace, so that deleting the session finds the output copies and handoffs left there.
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
  checkOptions("session", SESSION_OPTIONS, options);
  const { ephemeral, dryRun } = options;
  await pace();
  const name = reference === undefined ? undefined : checkName(reference);
  const parent =
    options.parent === undefined || ephemeral ? undefined : await findSession(store, options.parent);
  // A child takes its parent's scope, since the two are archived, deleted and totalled together.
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
    const canUseName = () => name === undefined || isNameFree(context, name);
    const writer = await createSession(home, header, settings.format, canUseName);
    if (writer) return new Session(context, writer, settings, workdir);
  }
}
