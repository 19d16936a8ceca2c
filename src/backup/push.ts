/** Sending a remote what it lacks. It only reads the store, so sessions may be running. */
import { existsSync } from "node:fs";
import type { SessionFilter } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { coversStored } from "../merge/tombstones.js";
import { explained, messageOf, TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/hash.js";
import { plural } from "../model/text.js";
import { sessionsAndNotes } from "../sessions/files.js";
import { loadFold } from "../sessions/fold.js";
import { findTranscript } from "../sessions/transcript.js";
import { tryReadBlob } from "../storage/blobs.js";
import { ifPresent } from "../storage/files.js";
import { presentPath } from "../workspaces/registry.js";
import { recipientsOf } from "./encryption.js";
import { forgetFailedPush, recordFailedPush } from "./failed-push.js";
import { type Choice, choose } from "./filter.js";
import { History } from "./history.js";
import { factKey, type Range, type SharedFact } from "./manifest.js";
import { LogPusher } from "./push-logs.js";
import { addressOf, isBucket, type Problem, type Remote, withRemote } from "./remote.js";
import {
  fileSignature,
  saveState,
  sessionSignature,
  takeNewPrefix,
  versionDigest,
  versionKey,
} from "./state.js";
import { readStoreFacts, type StoreFacts } from "./store-facts.js";
import { checkPrefix, removeGarbage, Upload } from "./upload.js";
import { withWholeSteps } from "./whole-steps.js";

export interface PushOptions extends SessionFilter {
  /** A folder, or `s3://bucket/prefix`. By default the setting `remote.url`. */
  remote?: string;
  dryRun?: boolean;
}

export interface Pushed {
  remote: string;
  /** The name that other machines' lists show. */
  machine: string;
  /** The ids of the sessions that had something new. */
  sessions: string[];
  ledgers: number;
  experiences: number;
  deletions: number;
  blobs: number;
  /** How much was new, and what was sent for it after compression. */
  bytes: number;
  uploadedBytes: number;
  encrypted: boolean;
  /** This machine's earlier objects were replaced, after a scrub or a change of recipients. */
  rewritten: boolean;
  failed: Problem[];
  dryRun: boolean;
}

/** What a push looks at. Each log comes with its signature from before it is read. */
interface Work {
  sessions: [id: string, signature: string][];
  ledgers: [id: string, signature: string][];
  facts: SharedFact[];
  /** Those that an earlier push could not read, and that are back. */
  blobs: string[];
}

/** What is chosen, and has changed since a machine that is still on the remote pushed it. All of `again` goes once more. */
async function findWork(remote: Remote, store: StoreFacts, choice: Choice, again?: History): Promise<Work> {
  const { home, state } = remote;
  const present = new Set(await remote.machines());
  const isNew = (id: string, signature: string) => {
    const [was, holder = ""] = state.saved[id] ?? [];
    return was !== signature || !present.has(holder);
  };
  const chosen = choice.narrow ? await choice.localIds() : undefined;
  const sessions = [...sessionsAndNotes(home)]
    .map(([id, hasNotes]): [string, string] => [
      id,
      sessionSignature(home, id, store.tombstonesOf(id), hasNotes),
    ])
    .filter(([id, now]) => again?.logs.transcript.has(id) || ((chosen?.has(id) ?? true) && isNew(id, now)));
  const ledgers = [...store.registry.paths].flatMap(([id, path]): Work["ledgers"] => {
    const now = fileSignature(home.paths.ledger(id));
    const wanted = again?.logs.ledger.has(id) || (choice.takesProject(path) && isNew(id, now));
    return now && wanted ? [[id, now]] : [];
  });
  const before = new Set(again?.facts.map(factKey));
  const facts = store.shared.filter((fact) => {
    const key = factKey(fact);
    const isChosen = fact.type !== "experience" || choice.takesProject(fact.path);
    return before.has(key) || (isChosen && isNew(key, ""));
  });
  const blobs = again
    ? []
    : (state.unsent ?? []).filter((hash) => typeof tryReadBlob(home, hash) !== "string");
  return { sessions, ledgers, facts, blobs };
}

/** Replacing our objects must not take away the last copy of a session that this store has lost. */
function checkNothingIsLost(remote: Remote, store: StoreFacts, history: History): void {
  const lost = [...history.logs.transcript.keys()].filter(
    (id) => !findTranscript(remote.home, id) && !store.wasDeleted(id),
  );
  if (lost.length === 0) return;
  throw new TurnlogError(
    "conflict",
    `This machine's objects on ${remote.url} must be replaced, but they hold ${plural(lost.length, "session")} that the store has lost, such as ${lost[0]}. Pull first.`,
  );
}

async function pushSession(
  remote: Remote,
  store: StoreFacts,
  history: History,
  pusher: LogPusher,
  id: string,
) {
  const { home } = remote;
  const file = findTranscript(home, id);
  const state = file && ifPresent(() => loadFold(home, file))?.state;
  if (!file || !state) return [];
  const { source, profile, group, archived, parentId, createdAt = "", updatedAt, models, branches } = state;
  const outlived = store.tombstonesOf(id).filter(({ blobs: [hash] }) => {
    const marks = tryReadBlob(home, hash);
    return typeof marks !== "string" && coversStored(home, marks, id);
  });
  const about = {
    workdir: state.workdir && presentPath(store.registry, state.workdir, createdAt),
    ...{ source, profile, archived, parentId, createdAt, updatedAt, models, branches },
    group: group ?? undefined,
    machine: store.registry.machines.get(id),
    outlives: outlived.length > 0 ? outlived.map((tombstone) => tombstone.id) : undefined,
    fork: state.forkedFrom && true,
  };
  const transcript = await withWholeSteps(home, file, (path = file.path) =>
    pusher.log({ kind: "transcript", id, format: file.format, path, about }),
  );
  const ofNotes = { kind: "notes", id, format: "msgpack", about: {} } as const;
  const path = home.paths.notes(id);
  // A session that was deleted and imported again does not get its old notes back.
  const emptied = transcript && store.wasDeleted(id) && !existsSync(path) && history.latest("notes", id);
  const notes = emptied
    ? { ...ofNotes, from: 0, to: 0, sha256: sha256(""), packs: [], time: transcript.time }
    : await pusher.log({ ...ofNotes, path });
  return [transcript, notes].filter((range) => range !== undefined);
}

/** A pull need not look at what this store has just pushed. */
function markMerged({ state }: Remote, history: History, id: string, ranges: Range[]): void {
  const [transcript, notes] = (["transcript", "notes"] as const).map(
    (kind) => ranges.find((range) => range.kind === kind) ?? history.latest(kind, id)?.at(-1),
  );
  const earlier = history.logs.transcript.get(id)?.length ?? 0;
  const begins = ranges.some(({ kind, from }) => kind === "transcript" && from === 0);
  state.merged[versionKey(state.machine, id, begins ? earlier : earlier - 1)] = [
    versionDigest(transcript, notes),
    id,
  ];
  // The version before may have what this one has lost.
  if (!begins || earlier === 0) return;
  delete state.merged[versionKey(state.machine, id, earlier - 1)];
  state.mustMergeOwn = true;
}

/** `recipients` are given when a scrub replaces what is there, and adds nothing. */
export async function pushTo(
  context: StoreContext,
  remote: Remote,
  choice: Choice,
  { dryRun = false, recipients: fixed }: { dryRun?: boolean; recipients?: string[] },
): Promise<Pushed> {
  const { home, state, settings } = remote;
  const recipients = fixed ?? (await recipientsOf(settings.recipients ?? [], settings.identityFile));
  if (state.published?.recipients.length && recipients.length === 0) {
    const advice = `Set "remote.recipients" again, or push to another place.`;
    throw new TurnlogError(
      "bad_config",
      `Earlier pushes to ${remote.url} were encrypted, and this one would not be. ${advice}`,
    );
  }
  const unsettled = state.proposed !== undefined || state.garbage.length > 0;
  const fault = await checkPrefix(remote);
  if (fault) {
    home.warn({ code: "config", message: `${fault} Everything is pushed again, under a new prefix.` });
    takeNewPrefix(state);
  }
  const [store, { published }] = [readStoreFacts(home), state];
  const readHistory = () => published && History.read(remote, state.machine, published.manifest);
  const outdated = published?.scrubs !== store.scrubs || String(published.recipients) !== String(recipients);
  const replaced = outdated ? await readHistory() : undefined;
  if (replaced) checkNothingIsLost(remote, store, replaced);
  const work = await findWork(remote, store, choice, replaced);

  const result: Pushed = {
    ...{ remote: remote.url, machine: remote.name, sessions: [], ledgers: 0, experiences: 0, deletions: 0 },
    ...{
      blobs: 0,
      bytes: 0,
      uploadedBytes: 0,
      encrypted: recipients.length > 0,
      rewritten: Boolean(replaced),
    },
    ...{ failed: remote.problems, dryRun },
  };
  const total = work.sessions.length + work.ledgers.length + work.facts.length + work.blobs.length;
  if (total === 0 && !replaced && !unsettled && published) return result;
  if (isBucket(remote.url) && !result.encrypted && total > 0) {
    const message = `${remote.url} is not encrypted, and sessions hold secrets: keys, passwords and source code. Whoever can read the bucket can read them. To encrypt, set "remote.recipients".`;
    home.warn({ code: "secret", message });
  }

  const history = (!replaced && (await readHistory())) || new History(state.machine);
  const replaces = replaced && [...replaced.objects];
  const upload = dryRun ? undefined : new Upload(remote, { recipients, scrubs: store.scrubs, replaces });
  const [pusher, progress] = [new LogPusher(home, history, upload), context.progress("Pushing")];
  // Nothing counts as saved until it is published.
  const [saved, pushedRanges] = [new Map<string, string>(), new Map<string, Range[]>()];
  const done = (key: string, signature: string) => {
    saved.set(key, signature);
    progress(saved.size, total - work.blobs.length);
  };
  try {
    for (const [id, signature] of work.sessions) {
      const pushing = () => pushSession(remote, store, history, pusher, id);
      // A session that is left out of a replacement would be gone from the remote.
      const ranges = await (replaced?.logs.transcript.has(id) ? pushing() : remote.attempt(id, pushing));
      if (!ranges) continue;
      upload?.list(ranges);
      if (ranges.length > 0) result.sessions.push(id);
      pushedRanges.set(id, ranges);
      done(id, signature);
    }
    for (const [id, signature] of work.ledgers) {
      const about = { workdir: store.registry.paths.get(id) };
      const range = await pusher.log({
        kind: "ledger",
        id,
        format: "msgpack",
        path: home.paths.ledger(id),
        about,
      });
      upload?.list(range ? [range] : []);
      if (range) result.ledgers++;
      done(id, signature);
    }
    const listed = new Set(history.facts.map(factKey));
    for (const fact of work.facts) {
      if (!listed.has(factKey(fact))) {
        if ("blobs" in fact && !(await pusher.blob(fact.blobs[0]))) continue;
        upload?.list([], [fact]);
        result[fact.type === "tombstone" ? "deletions" : "experiences"]++;
      }
      done(factKey(fact), "");
    }
    for (const hash of work.blobs) await pusher.blob(hash);
    await upload?.finish();
  } finally {
    upload?.close();
  }
  if (upload) {
    for (const [key, signature] of saved) state.saved[key] = [signature, state.machine];
    for (const [id, ranges] of pushedRanges) markMerged(remote, history, id, ranges);
    const stillLost = replaced ? [] : (state.unsent ?? []).filter((hash) => !work.blobs.includes(hash));
    state.unsent = [...new Set([...stillLost, ...pusher.unsent])];
    await removeGarbage(remote);
    saveState(home, state);
  }
  return { ...result, blobs: pusher.blobs, bytes: pusher.bytes, uploadedBytes: upload?.bytes ?? 0 };
}

export async function push(context: StoreContext, options: PushOptions): Promise<Pushed> {
  const { dryRun } = options;
  const [address, choice] = [await addressOf(context, options.remote), choose(context, options)];
  const pushed = await withRemote(context, address, { pushing: true, dryRun }, (remote) =>
    pushTo(context, remote, choice, { dryRun }),
  );
  const isWhole = !dryRun && !choice.narrow && pushed.failed.length === 0;
  if (isWhole && options.remote === undefined) forgetFailedPush(context.home);
  return pushed;
}

/** Nothing unless `remote.auto` is set. */
export async function autoPush(context: StoreContext, options: PushOptions): Promise<Pushed | undefined> {
  try {
    const pushed = (await context.settings()).remote.auto ? await push(context, options) : undefined;
    const [problem] = pushed?.failed ?? [];
    if (problem && !options.dryRun) recordFailedPush(context.home, problem.message);
    return pushed;
  } catch (error) {
    if (!options.dryRun) recordFailedPush(context.home, messageOf(explained(error)));
    throw error;
  }
}
