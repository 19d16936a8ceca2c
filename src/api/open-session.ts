/** Resuming or creating a session, as its writer. */

import { findSession, upToDate } from "../catalog/list.js";
import { findExactly, onlyOne } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { isNameFree } from "../catalog/take-name.js";
import { TurnlogError } from "../model/errors.js";
import { newId } from "../model/ids.js";
import { FORMAT_VERSION, type Header } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { createSession } from "../sessions/create.js";
import { EphemeralTranscript } from "../sessions/ephemeral.js";
import { checkName } from "../sessions/names.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { isPresent, realPath } from "../workspaces/root.js";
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
  const workdir = realPath(context.path(options.workdir ?? (own && isPresent(own) ? own : undefined)));
  const settings = await context.settings(workdir);
  // Deleting a session looks for its readable copies and handoffs in the workspaces that the store knows.
  if ((workdir !== own || found.sourceId) && isPresent(workdir))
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
    const found = name === undefined || ephemeral ? undefined : onlyOne(name, findExactly(catalog, name));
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
    if (isPresent(workdir)) await registerWorkspace(home, context.rootOf(workdir));
    const writer = await createSession(
      home,
      header,
      settings.format,
      () => name === undefined || isNameFree(context, name),
    );
    if (writer) return new Session(context, writer, settings, workdir);
  }
}
