/** Rename, fork, group, archive and convert. */
import { checkNameIsFree } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkChoice } from "../model/errors.js";
import { newId } from "../model/ids.js";
import { FORMATS, type Format } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { forkNotes } from "../notes/copy.js";
import { loadFold } from "../sessions/fold.js";
import { checkForkPoint, writeFork } from "../sessions/fork.js";
import { checkName } from "../sessions/names.js";
import { lockNames } from "../sessions/session-lock.js";
import { staging } from "../sessions/staged.js";
import { requireTranscript } from "../sessions/transcript.js";
import { withWriter } from "../sessions/writer.js";
import { keepingBlobs } from "../storage/blobs.js";
import { holding } from "../storage/lock.js";
import { archiveSessions } from "../upkeep/archive.js";
import { convertSession } from "../upkeep/convert.js";
import { familyOf, findSession } from "./listing.js";

/** Runs `take` once `name` is known to be free, while nobody else can take it. */
export function takingName<T>(context: StoreContext, name: string, forId: string, take: () => T): Promise<T> {
  return holding(lockNames(context.home), () => {
    context.catalog.read((db) => checkNameIsFree(db, name, forId));
    return take();
  });
}

export async function rename(context: StoreContext, reference: string, newName: string): Promise<Summary> {
  const name = checkName(newName);
  const { id } = await findSession(context, reference);
  await withWriter(context.home, id, async (writer) => {
    if (writer.fold.state.name !== name)
      await takingName(context, name, id, () => writer.append([{ type: "update", name }]));
  });
  return findSession(context, id);
}

export async function fork(
  context: StoreContext,
  reference: string,
  newName: string,
  at?: number,
): Promise<Summary> {
  const { home } = context;
  const name = checkName(newName);
  const origin = await findSession(context, reference);
  context.catalog.read((db) => checkNameIsFree(db, name));
  const file = requireTranscript(home, origin.id);
  const { title, profile, masked, revision } = loadFold(home, file).state;
  checkForkPoint(at ?? revision, revision);
  const id = newId(home.now());
  await keepingBlobs(home, () =>
    staging(home, id, file.format, (staged) => {
      writeFork(home, file, staged, {
        name,
        at: at ?? revision,
        title,
        masked,
        profile,
        workdir: origin.workdir ?? undefined,
      });
      staged.seal();
      return takingName(context, name, id, () => staged.publish());
    }),
  );
  await forkNotes(home, origin.id, id, at);
  return findSession(context, id);
}

/** Only whether lists and searches show the session changes. Its descendants go with it. */
export async function setArchived(
  context: StoreContext,
  reference: string,
  archived: boolean,
): Promise<Summary> {
  const { id } = await findSession(context, reference);
  await archiveSessions(context.home, await familyOf(context, id), archived);
  return findSession(context, id);
}

export async function convert(context: StoreContext, reference: string, to: Format): Promise<Summary> {
  checkChoice("to", to, FORMATS);
  const { id } = await findSession(context, reference);
  await convertSession(context.home, id, to);
  return findSession(context, id);
}

/** Puts a session in a context group or, with null, takes it out. */
export async function setGroup(
  context: StoreContext,
  reference: string,
  given: string | null,
): Promise<Summary> {
  const group = given === null ? null : checkName(given, "group");
  const { id } = await findSession(context, reference);
  await withWriter(context.home, id, (writer) => {
    if ((writer.fold.state.group ?? null) !== group) writer.append([{ type: "update", group }]);
  });
  return findSession(context, id);
}
