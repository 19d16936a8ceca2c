/**
 * Rewrites this machine's prefix (its folder on a remote), for a scrub, a new key, a clean or a repair.
 *
 * 1. Read every version of every log that the manifests list. The store may have lost data, so local bytes
 *    replace a download only where their hash matches the manifest.
 * 2. Upload a copy, without the data to be removed. Unless `force`, stop if any part could not be read.
 * 3. Read the copy back, and verify it.
 * 4. Publish the copy's manifest, and only then remove the old objects.
 */
import type { StoreContext } from "../../catalog/store-context.js";
import type { LedgerRecord } from "../../files/entries.js";
import { quotedSession, withoutPrompt } from "../../files/rewrite.js";
import { expectedError, TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { type Json, mapStrings } from "../../model/json.js";
import type { SecretFinder } from "../../model/text.js";
import { maskName } from "../../secrets/names.js";
import { withoutColour } from "../../secrets/plain.js";
import type { BlobReader } from "../../secrets/redact.js";
import { cleanBytes } from "../../secrets/scrubbed.js";
import { noteRecords } from "../../sessions/notes/log.js";
import { findTranscript, readRecords } from "../../sessions/transcript.js";
import { StoredBlobs } from "../../storage/blobs.js";
import { viewing } from "../../storage/file-view.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { outlineOf } from "../merge/outline.js";
import { covers, type Tombstone } from "../merge/tombstones.js";
import { blobsReferredBy, type LogCopies, type LogFile, storedLog, withCopies } from "./log-files.js";
import { LogPusher } from "./push-logs.js";
import { beginsWith, Downloads } from "./remote/download.js";
import { PrefixHistory } from "./remote/history.js";
import {
  type About,
  factKey,
  fingerprintFact,
  type LogRange,
  MACHINES,
  type ManifestPage,
  type SharedFact,
} from "./remote/manifest.js";
import type { Problem, Remote } from "./remote/remote.js";
import { forgetSaved } from "./remote/state.js";
import { Upload } from "./remote/upload.js";
import { readStoreFacts, type StoreFacts } from "./store-facts.js";

/** Matches the names of turnlog's objects, and of a sync tool's conflicting copies of them. */
const OBJECT_NAME = /^(?:[0-9a-f]{32}|manifest)/;

export interface CopyOptions {
  /** Also leave out the deleted sessions, the forgotten experiences and the versions of ignored files. */
  clean?: boolean;
  /** Skip unreadable parts. Also drop the sessions that `LeftOut.kept` would otherwise list. */
  force?: boolean;
  /** Receives each text that would be masked, instead of masking it. Logs that the store has are skipped. */
  visit?(text: string, log?: Pick<LogRange, "kind" | "id">): void;
}

/** The data that a copy omits from the prefixes that it was made from. */
export interface LeftOut {
  /** The ids of the sessions that were deleted. */
  sessions: string[];
  /**
   * The ids of deleted sessions that are kept anyway. Their deletion was recorded in remote format 2, which
   * does not tell a deliberate delete from a prune.
   */
  kept: string[];
  experiences: number;
  /** The ids of the scrubbed secrets that the sources held. */
  secrets: string[];
  ignoredVersions: number;
  /** The parts that could not be read. */
  unreadable: Problem[];
}

interface FetchedLog {
  log: LogFile;
  history: PrefixHistory;
  last: LogRange;
}

const isStartOf = (shorter: LogFile, longer: LogFile) =>
  viewing(shorter.path, (start) =>
    viewing(longer.path, (whole) => {
      let offset = 0;
      for (const piece of start.pieces()) {
        if (!piece.equals(whole.bytes(offset, piece.length))) return false;
        offset += piece.length;
      }
      return true;
    }),
  );

/** Copies the contents of some prefixes into an upload. Without an upload, it only reports the omissions. */
class Copy {
  readonly leftOut: LeftOut = {
    sessions: [],
    kept: [],
    experiences: 0,
    secrets: [],
    ignoredVersions: 0,
    unreadable: [],
  };
  readonly #context: StoreContext;
  readonly #remote: Remote;
  readonly #home: Home;
  readonly #sources: PrefixHistory[];
  readonly #options: CopyOptions;
  readonly #upload: Upload | undefined;
  readonly #store: StoreFacts;
  readonly #downloads: Downloads;
  readonly #pusher: LogPusher;
  /** The sessions that were left out because their scope has been erased. */
  readonly #erased = new Set<string>();
  readonly #secrets = new Set<string>();

  constructor(
    context: StoreContext,
    remote: Remote,
    sources: PrefixHistory[],
    options: CopyOptions,
    upload?: Upload,
  ) {
    this.#context = context;
    this.#remote = remote;
    this.#home = withoutWarnings(remote.home);
    this.#sources = sources;
    this.#options = options;
    this.#upload = upload;
    this.#store = readStoreFacts(this.#home);
    this.#downloads = new Downloads(remote);
    this.#pusher = new LogPusher(new PrefixHistory(remote.state.machine), upload);
  }

  async run(): Promise<LeftOut> {
    const idsOf = (kind: LogRange["kind"]) =>
      new Set(this.#sources.flatMap(({ logs }) => [...logs[kind].keys()]));
    const sessions = idsOf("transcript");
    const ledgers = idsOf("ledger");
    const progress = this.#context.progress(this.#upload ? "Rewriting" : `Reading ${this.#remote.url}`);
    try {
      for (const [index, id] of [...sessions, ...ledgers].entries()) {
        await withCopies(this.#home, (copies) =>
          index < sessions.size ? this.#copySession(id, copies) : this.#copyLedger(id, copies),
        );
        progress(index + 1, sessions.size + ledgers.size);
      }
      await this.#copyFacts();
    } finally {
      this.#downloads.close();
    }
    return { ...this.leftOut, secrets: [...this.#secrets] };
  }

  async #copySession(id: string, copies: LogCopies): Promise<void> {
    const transcripts = await this.#fetch("transcript", id, copies);
    const notes = await this.#fetch("notes", id, copies);
    if (this.#options.clean && this.#wasErased(id, transcripts.at(-1))) {
      this.leftOut.sessions.push(id);
      this.#erased.add(id);
      return;
    }
    const deletes = this.#options.clean ? await this.#deletesCovering(id, transcripts, notes) : [];
    const isMeant = deletes.some((each) => this.#options.force || "explicit" in each);
    if (deletes.length > 0) this.leftOut[isMeant ? "sessions" : "kept"].push(id);
    if (!isMeant) for (const versions of [transcripts, notes]) await this.#send(versions, copies);
  }

  #wasErased(id: string, transcript: FetchedLog | undefined): boolean {
    if (findTranscript(this.#home, id)) return false;
    const [first] = transcript ? readRecords(this.#home, transcript.log) : [];
    return this.#store.wasErased(id, first?.type === "header" ? first : undefined);
  }

  async #copyLedger(id: string, copies: LogCopies): Promise<void> {
    if (this.#options.clean && this.#store.erased.has(id) && !this.#store.registry.paths.has(id)) return;
    const versions = await this.#fetch("ledger", id, copies);
    const deleted = new Set(this.leftOut.sessions);
    for (const version of this.#options.clean ? versions : []) {
      const log = copies.edit<LedgerRecord>(version.log, (record) =>
        deleted.has(quotedSession(record) ?? "") ? withoutPrompt(record) : record,
      );
      const root = this.#store.registry.paths.get(id) ?? version.last.about.workdir;
      const before = copies.withheld;
      version.log = this.#remote.settings.ignoredFiles
        ? log
        : copies.withoutIgnoredFiles(log, root, this.#context, { ifUnknown: "keep" });
      this.leftOut.ignoredVersions += copies.withheld - before;
    }
    await this.#send(versions, copies);
  }

  /** Downloads the versions of a log, oldest first. A partly unreadable version is cut at the damage. */
  async #fetch(kind: LogRange["kind"], id: string, copies: LogCopies): Promise<FetchedLog[]> {
    const versionsIn = (history: PrefixHistory) =>
      kind === "notes" ? history.notesOf(id) : (history.logs[kind].get(id) ?? []);
    if (this.#sources.every((history) => versionsIn(history).length === 0)) return [];
    const stored = copies.withWholeSteps(storedLog(this.#home, kind, id));
    const root = this.#store.registry.paths.get(id);
    const pushed = kind === "ledger" ? copies.withoutIgnoredFiles(stored, root, this.#context) : stored;
    const fetched: FetchedLog[] = [];
    for (const history of this.#sources) {
      for (const version of versionsIn(history)) {
        const last = version.at(-1) as LogRange;
        const { path: localPath } = pushed === stored || beginsWith(stored.path, version) ? stored : pushed;
        if (this.#options.visit && beginsWith(localPath, version)) continue;
        const keep = async (path: string) => {
          const file = { kind, id, format: last.format, path };
          const blob = await this.#blobReader(history, blobsReferredBy(file), id);
          fetched.push({ log: copies.keep({ ...file, blob }), history, last });
        };
        await this.#downloads
          .withLog(history, version, localPath, keep)
          .catch((error) => this.#noteUnreadable(id, error));
      }
    }
    return fetched;
  }

  /** Returns a blob reader that prefers intact local blobs, and records any blob that it cannot read. */
  async #blobReader(
    history: PrefixHistory,
    hashes: Iterable<string>,
    id: string | null,
  ): Promise<BlobReader> {
    const stored = new StoredBlobs(this.#home);
    const absent = [...hashes].filter((hash) => !stored.isSound(hash));
    const read = await this.#downloads.blobReader(history, absent);
    return (hash) => {
      try {
        return read(hash);
      } catch (error) {
        this.#noteUnreadable(id, error);
        return "missing";
      }
    };
  }

  #noteUnreadable(id: string | null, thrown: unknown): void {
    const { code, message } = expectedError(thrown);
    if (code !== "damaged" && code !== "too_large") throw thrown;
    const { unreadable } = this.leftOut;
    if (!unreadable.some((known) => known.id === id && known.message === message))
      unreadable.push({ id, code, message });
  }

  /**
   * Returns the deletes of a session that were made here or by a source's own machine. Returns none if the
   * session is still in the store, or has records on the remote that the deletes do not cover.
   */
  async #deletesCovering(id: string, transcripts: FetchedLog[], notes: FetchedLog[]): Promise<Tombstone[]> {
    if (findTranscript(this.#home, id)) return [];
    const outlived = transcripts.at(-1)?.last.about.outlives ?? [];
    const deletes: Tombstone[] = [];
    const marks: Buffer[] = [];
    for (const history of this.#sources) {
      for (const fact of [...this.#store.tombstonesOf(id), ...history.facts]) {
        if (fact.type !== "tombstone" || fact.machine !== undefined) continue;
        if (fact.session !== id || outlived.includes(fact.id)) continue;
        const bytes = (await this.#blobReader(history, fact.blobs, id))(fact.blobs[0]);
        if (typeof bytes === "string") continue;
        deletes.push(fact);
        marks.push(bytes);
      }
    }
    const noted = notes.slice(-1).flatMap(({ log }) => [...noteRecords(this.#home, log.path)]);
    const latest = this.#sources.flatMap(
      (history) => transcripts.findLast((each) => each.history === history) ?? [],
    );
    const isCovered = ({ log }: FetchedLog) =>
      covers(Buffer.concat(marks), outlineOf(readRecords(this.#home, log)), noted);
    return deletes.length > 0 && latest.every(isCovered) ? deletes : [];
  }

  async #send(versions: FetchedLog[], copies: LogCopies): Promise<void> {
    for (const version of versions) {
      const find = this.#finder(version.last);
      if (find) version.log = copies.withoutSecrets(version.log, find);
    }
    const isSuperseded = ({ log }: FetchedLog, index: number) =>
      versions.slice(index + 1).some((later) => isStartOf(log, later.log));
    for (const [index, { log, history, last }] of versions.entries()) {
      const isTakenOver = history.machine !== this.#remote.state.machine && log.kind === "transcript";
      const given = isTakenOver ? { machine: history.name, ...last.about } : last.about;
      const about = this.#maskNames<About>(given, last);
      if (this.#options.visit || isSuperseded(versions[index] as FetchedLog, index)) continue;
      const entry = `${log.kind}/${log.id}/0/${index}`;
      const { range } = await this.#pusher.log(log, { about, time: last.time, entry });
      this.#upload?.list(range ? [range] : []);
    }
  }

  async #copyFacts(): Promise<void> {
    const { shared, known, scrubbed } = this.#store;
    const held = new Set(shared.map(factKey));
    const copied = new Map<string, SharedFact>();
    for (const history of this.#sources) {
      const isOwn = history.machine === this.#remote.state.machine;
      for (const given of history.facts) {
        let fact = given;
        if (fact.type === "tombstone" && !isOwn) fact = { machine: history.name, ...fact };
        // Copied into this prefix, the fact would claim that this machine had forgotten the experience.
        if (fact.type === "forgotten" && !isOwn) continue;
        if (fact.type === "checkout" && this.#options.clean && this.#store.erased.has(fact.id)) continue;
        if (fact.type === "experience" && !held.has(factKey(fact))) {
          const forgotten = `forgotten ${fact.id}`;
          const isForgotten = known.has(forgotten) || history.factKeys.has(forgotten);
          if (this.#options.clean && (isForgotten || this.#erased.has(fact.sessionId ?? ""))) {
            this.leftOut.experiences++;
            continue;
          }
        }
        if (fact.type === "experience" || fact.type === "tombstone") {
          const stored = (await this.#blobReader(history, fact.blobs, null))(fact.blobs[0]);
          if (typeof stored === "string") continue;
          const find = fact.type === "experience" && this.#finder();
          const bytes = find ? cleanBytes(stored, find) : stored;
          fact = { ...fact, blobs: [sha256(bytes)] };
          if (fact.type === "experience") fact.path = this.#maskNames(fact.path);
          await this.#pusher.blob(fact.blobs[0], () => bytes);
        }
        if (fact.type === "checkout") fact = { ...fact, path: this.#maskNames(fact.path) };
        copied.set(factKey(fact), fact);
      }
    }
    // This remote's readers could already see these secrets, so the fingerprints reveal nothing new.
    const found = scrubbed?.fingerprints.filter(({ secret }) => this.#secrets.has(secret)) ?? [];
    for (const fact of found.map(fingerprintFact)) copied.set(factKey(fact), fact);
    this.#upload?.list([], [...copied.values()]);
  }

  #maskNames<T>(value: T, log?: LogRange): T {
    const find = this.#finder(log);
    return find ? (mapStrings(value as Json, (name) => maskName(name, find)) as T) : value;
  }

  /** Returns a finder that records the scrubbed secrets it matches or, with `visit`, passes it each text. */
  #finder(log?: LogRange): SecretFinder | undefined {
    const { visit } = this.#options;
    const { scrubbed } = this.#store;
    if (visit) {
      return (text) => {
        visit(text, log);
        return [];
      };
    }
    if (!scrubbed) return undefined;
    return (text) => {
      const spans = scrubbed.find(text);
      if (spans.length > 0)
        for (const { secret } of scrubbed.sightings(withoutColour(text))) this.#secrets.add(secret);
      return spans;
    };
  }
}

/** Reports the data that a rewrite of these prefixes would omit, without changing anything. */
export const surveyPrefixes = (
  context: StoreContext,
  remote: Remote,
  sources: PrefixHistory[],
  options: CopyOptions = {},
): Promise<LeftOut> => new Copy(context, remote, sources, options).run();

/** Reads back every pack, blob and log of a manifest from the remote, and throws on any mismatch. */
async function verifyCopy(remote: Remote, manifest: ManifestPage): Promise<void> {
  const history = await PrefixHistory.read(remote, remote.state.machine, manifest, true);
  const downloads = new Downloads(remote);
  try {
    for (const ref of history.objects.values())
      if (!history.packs.has(ref.name)) await remote.read(history.machine, ref);
    for (const pack of history.packs.values()) await downloads.check(history, pack);
    const versions = Object.values(history.logs).flatMap((logs) => [...logs.values()].flat());
    for (const version of versions) await downloads.withLog(history, version, undefined, async () => {});
  } finally {
    downloads.close();
  }
}

export interface RewriteOptions extends Pick<CopyOptions, "clean" | "force"> {
  recipients: string[];
  /** Other machines' prefixes to remove afterwards. Each that has a manifest must be among the sources. */
  takeOver?: string[];
  /** Keep a versioned bucket's old object versions. Set for a plain repair, which has nothing to erase. */
  keepOldVersions?: boolean;
}

/**
 * Replaces this machine's objects with a copy of `sources`. If `sources` includes this machine's history,
 * that must come last. An unreadable part cancels the rewrite, unless `force` is set.
 */
export async function rewritePrefix(
  context: StoreContext,
  remote: Remote,
  sources: PrefixHistory[],
  { recipients, clean, takeOver = [], force = false, keepOldVersions = false }: RewriteOptions,
): Promise<LeftOut & { rewritten: boolean; uploadedBytes: number }> {
  const { state } = remote;
  const namesUnder = async (machine: string) =>
    [...(await remote.list(machine)).keys()].filter((name) => OBJECT_NAME.test(name));
  const objects = (await namesUnder(state.machine)).filter((name) => name !== "manifest");
  const manifests = new Map<string, Buffer | undefined>();
  for (const machine of takeOver) {
    manifests.set(machine, await remote.manifestBytes(machine));
    // The manifest is removed first, so that no pull finds a manifest whose packs are gone.
    for (const name of new Set(["manifest", ...(await namesUnder(machine))]))
      objects.push(`${machine}/${name}`);
  }
  const verify = async (manifest: ManifestPage) => {
    await verifyCopy(remote, manifest);
    for (const [machine, before] of manifests) {
      const source = sources.find((history) => history.machine === machine);
      const now = await remote.manifestBytes(machine);
      const hasMoved =
        source &&
        now &&
        (await remote.parseManifest(machine, now)).revision !== (source.revision || undefined);
      if (hasMoved || sha256(now ?? "") !== sha256(before ?? ""))
        throw new TurnlogError(
          "conflict",
          `${remote.where(machine)} has just been pushed to, so its machine is not gone. Nothing was changed.`,
        );
    }
    const folders = [state.machine, ...takeOver].map((machine) => `${MACHINES}/${machine}`);
    if (!keepOldVersions) state.oldVersions = [...new Set([...state.oldVersions, ...folders])];
  };

  const fingerprints = readStoreFacts(withoutWarnings(remote.home)).scrubbed?.fingerprints.length;
  const replacing = { objects, machines: takeOver, verify };
  const upload = new Upload(remote, { recipients, fingerprints, replacing });
  try {
    const leftOut = await new Copy(context, remote, sources, { clean, force }, upload).run();
    const rewritten = force || leftOut.unreadable.length === 0;
    if (rewritten) {
      await upload.finish();
      for (const machine of [state.machine, ...takeOver]) forgetSaved(state, machine);
      state.damaged = state.damaged.filter((machine) => machine !== state.machine);
      for (const machine of takeOver) delete state.seen[machine];
      remote.save();
      remote.keepOnlyPagesOf([await ownHistory(remote)]);
    }
    await remote.removeGarbage();
    remote.save();
    return { ...leftOut, rewritten, uploadedBytes: upload.bytes };
  } finally {
    upload.close();
  }
}

/** Returns this store's pushed history, from its saved manifest. It is empty before the first push. */
export async function ownHistory(remote: Remote): Promise<PrefixHistory> {
  const { machine, published } = remote.state;
  return published
    ? PrefixHistory.read(remote, machine, published.manifest, published.recipients.length > 0)
    : new PrefixHistory(machine);
}
