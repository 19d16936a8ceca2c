/** Resuming or creating a session, as its writer. */

import { accessSync, constants, existsSync } from "node:fs";
import { exactMatches, onlyOne } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { summariesWhere } from "../catalog/summaries.js";
import { TurnlogError } from "../model/errors.js";
import { newId } from "../model/ids.js";
import { type Draft, FORMAT_VERSION, type Format, type Header } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { EphemeralTranscript } from "../sessions/ephemeral.js";
import { checkName } from "../sessions/names.js";
import { lockNames, lockSession } from "../sessions/session-lock.js";
import { staging } from "../sessions/staged.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { ifPresent } from "../storage/files.js";
import { holding } from "../storage/lock.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { realPath } from "../workspaces/root.js";
import { findSession, upToDate } from "./listing.js";
import { Session } from "./session.js";

export interface SessionOptions {
  /** The folder that the agent works in. By default the session's own or, for a new one, the current folder. */
  workdir?: string;
  /** Load nothing and save nothing. */
  ephemeral?: boolean;
  /** The session that a new one is a child of. */
  parent?: string;
  profile?: string;
  title?: string;
}

/** Gives nothing if another process took the name first. */
async function create(
  context: StoreContext,
  header: Header & Draft,
  format: Format,
): Promise<TranscriptWriter | undefined> {
  const { home, catalog } = context;
  const lock = await lockSession(home, header.id, { running: true });
  let writer: TranscriptWriter | undefined;
  try {
    writer = await holding(lockNames(home), () => {
      const { name } = header;
      if (name !== undefined && catalog.read((db) => exactMatches(db, name)).length > 0) return undefined;
      // A transcript that cannot be opened may be the very session that is meant.
      for (const { id, format } of name === undefined
        ? []
        : catalog.read((db) => summariesWhere(db, "WHERE NOT readable"))) {
        ifPresent(() => accessSync(home.paths.transcript(id, format), constants.R_OK));
      }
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
  const workdir = realPath(context.path(options.workdir ?? (own && existsSync(own) ? own : undefined)));
  const settings = await context.settings(workdir);
  // Deleting a session looks for its readable copies and handoffs in the workspaces that the store knows.
  if ((workdir !== own || found.sourceId) && existsSync(workdir))
    await registerWorkspace(context.home, context.rootOf(workdir));
  const writer = await TranscriptWriter.open(context.home, found.id, { running: true });
  try {
    const changed = (["title", "profile"] as const).filter(
      (fact) => (options[fact] ?? writer.fold.state[fact]) !== writer.fold.state[fact],
    );
    if (changed.length > 0)
      writer.append([
        { type: "update", ...Object.fromEntries(changed.map((fact) => [fact, options[fact]])) },
      ]);
    return new Session(context, writer, settings, workdir);
  } catch (error) {
    writer.close();
    throw error;
  }
}

export async function openSession(
  context: StoreContext,
  reference: string | undefined,
  options: SessionOptions,
): Promise<Session> {
  const { home, catalog } = context;
  const { ephemeral, parent, profile, title } = options;
  const name = reference === undefined ? undefined : checkName(reference);
  const parentId = parent === undefined || ephemeral ? undefined : (await findSession(context, parent)).id;
  for (;;) {
    const found =
      name === undefined || ephemeral
        ? undefined
        : onlyOne(
            name,
            catalog.read((db) => exactMatches(db, name)),
          );
    if (found) return resume(context, found, options, parentId);

    const workdir = realPath(context.path(options.workdir));
    const settings = await context.settings(workdir);
    const id = newId(home.now());
    const header: Header = {
      type: "header",
      format: FORMAT_VERSION,
      id,
      source: "turnlog",
      name,
      title,
      profile,
      parentId,
      workdir,
    };
    if (ephemeral) {
      const transcript = new EphemeralTranscript(id, home.now);
      transcript.append([header]);
      return new Session(context, transcript, settings, workdir);
    }
    if (existsSync(workdir)) await registerWorkspace(home, context.rootOf(workdir));
    const writer = await create(context, header, settings.format);
    if (writer) return new Session(context, writer, settings, workdir);
  }
}
