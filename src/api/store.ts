import type { PROJECT_OPTIONS } from "../catalog/filter.js";
import type { StoreParts } from "../catalog/store-context.js";
import { needsDisk, StoreContext } from "../catalog/store-context.js";
import type { Found } from "../catalog/text/find-text.js";
import type { Layer } from "../config/layers.js";
import type { Compaction, CompactOptions } from "../context/compactor.js";
import type { MessageListOptions, StoredMessage } from "../context/conversation.js";
import type { Dropped, UndropOptions } from "../context/drop.js";
import type { Projection } from "../context/project.js";
import type { Requests } from "../context/renderers/requests.js";
import type { ProjectOptions } from "../context/request.js";
import type { ToolHost } from "../context/tools/types.js";
import { TurnlogError, withTurnlogErrors } from "../model/errors.js";
import { isPlainObject } from "../model/json.js";
import type { Target } from "../model/message.js";
import {
  boolean,
  checkOptions,
  type DryRunOption,
  MASK_ONLY,
  type MaskOptions,
  type OptionsOf,
  text,
} from "../model/options.js";
import type { Format, SessionRecord } from "../model/records.js";
import type { Pin } from "../model/step.js";
import type { Summary } from "../model/summary.js";
import type { Cleaned, CleanOptions } from "../operations/backup/clean-remote.js";
import type { Pulled, PullOptions } from "../operations/backup/pull.js";
import type { Pushed, PushOptions } from "../operations/backup/push.js";
import type { Verified } from "../operations/backup/verify-remote.js";
import type { Exported } from "../operations/bundles/write.js";
import type { Deleted, DeleteOptions } from "../operations/delete.js";
import type { DigestOptions } from "../operations/digest/digest.js";
import type { Digest } from "../operations/digest/report.js";
import type { Diagnosis } from "../operations/doctor.js";
import type { Erased } from "../operations/erase.js";
import {
  type EventOptions,
  events,
  type FollowingOptions,
  follow,
  type LogOptions,
  log,
} from "../operations/events.js";
import type { ExperienceOptions } from "../operations/experiences.js";
import type { ExportOptions } from "../operations/export/export.js";
import { ON_DISK } from "../operations/file-storage/storage.js";
import type { ForkOptions } from "../operations/fork.js";
import type { Collected, GcOptions } from "../operations/gc.js";
import type { Imported, ImportOptions } from "../operations/import/import.js";
import type { History, Synced, SyncOptions, WatchOptions } from "../operations/import/sync.js";
import type { Inspection } from "../operations/inspect.js";
import type { Limits, LimitsOptions } from "../operations/limits.js";
import type { Listing, ListOptions } from "../operations/list.js";
import type { NotesOptions } from "../operations/notes.js";
import type { Packed, PackOptions, UnpackOptions } from "../operations/pack.js";
import type { Pruned, PruneOptions } from "../operations/prune.js";
import type { Recalled, RecallOptions } from "../operations/recall/recall.js";
import type { Relinked } from "../operations/relink.js";
import type { RepairOptions, RepairResult } from "../operations/repair.js";
import type { Resumed, ResumeOptions } from "../operations/resume/resume.js";
import type { Changes, ChangesOptions } from "../operations/review/changes.js";
import type { RewindOptions, Rewound } from "../operations/rewind.js";
import type { Scan, ScanOptions } from "../operations/scrub/scan.js";
import type { ScrubOptions, ScrubResult } from "../operations/scrub/scrub.js";
import type { SearchOptions } from "../operations/search.js";
import type { Tabs } from "../operations/tabs.js";
import type { Incoming } from "../operations/tool-server/caller.js";
import type { UpdatedPrices, UpdatePricesOptions } from "../operations/update-prices.js";
import type { UsageOptions, UsageResult } from "../operations/usage.js";
import { workspaceScope } from "../operations/workspace-scope.js";
import { mayHoldSecret } from "../secrets/hints.js";
import { maskSummary } from "../secrets/mask.js";
import { type Masker, maskerOf, maskKeepingLines } from "../secrets/masker.js";
import type { ArtifactMatches } from "../sessions/artifacts/grep.js";
import type { ArtifactPage, PageOptions } from "../sessions/artifacts/read.js";
import type { SessionChanges } from "../sessions/facts.js";
import type { WriterProcess } from "../sessions/holder.js";
import type { LogRecord } from "../sessions/log.js";
import type { Note } from "../sessions/notes/notes.js";
import type { RecordSource } from "../sessions/record-source.js";
import type { Home } from "../storage/home.js";
import {
  type Environment,
  finderIfMasking,
  lenientFinder,
  STORE_OPTIONS,
  type StoreOptions,
} from "../workspaces/environment.js";
import type { Experience } from "../workspaces/experiences.js";
import { ask, closeThreads } from "./ask.js";
import { withMaskedTitles } from "./mask-titles.js";
import type { SessionOptions } from "./open-session.js";
import type { Session } from "./session.js";
import { Workspace } from "./workspace.js";

/**
 * The methods of a scope, which is one tenant's part of a store. A method may be listed only if it finds
 * sessions solely through its context's storage or catalog, which enforce the scope.
 */
const SCOPE_METHODS = [
  "session",
  "list",
  "latest",
  "inspect",
  "search",
  "usage",
  "limits",
  "events",
  "log",
  "follow",
  "messages",
  "project",
  "notes",
  "update",
  "rename",
  "fork",
  "archive",
  "restore",
  "group",
  "delete",
  "compact",
  "uncompact",
  "drop",
  "undrop",
  "pin",
  "unpin",
  "artifact",
  "readArtifact",
  "grepArtifact",
] as const;

const MAX_SCOPE_CHARS = 256;

/** Validates a scope's name. A missing user id must fail here, and not become a scope that users share. */
function checkScope(name: unknown): string {
  if (typeof name === "string" && name.length <= MAX_SCOPE_CHARS && /^[^\p{Cc}\p{Cs}]+$/u.test(name))
    return name;
  throw new TurnlogError(
    "bad_name",
    `A scope's name is a string of 1 to ${MAX_SCOPE_CHARS} characters, with no control character.`,
  );
}

export type { Masker };

type Importer = (context: StoreContext, path: string, options: ImportOptions) => Promise<Imported>;

const importToDisk: Importer = async (context, path, options) =>
  (await import("../operations/import/import.js")).importPath(context, path, options);

const LATEST_OPTIONS = { workdir: text() };
const INSPECT_OPTIONS = { details: boolean(), ...MASK_ONLY };

/**
 * A folder of sessions and checkpoints, which any number of processes may share.
 *
 * A `session` argument is a session's id, its name, or its id in the agent that it came from. A unique prefix
 * of an id also works by default: see the `exact` option. Most methods load their code on first use.
 */
export class Store {
  /** The store's folder or, for a store in a database, the address without its user and password. */
  readonly home: string;
  /** @internal */
  readonly context: StoreContext;

  readonly #importPath: Importer;

  /** @internal */
  constructor(context: StoreContext, importPath = importToDisk) {
    this.#importPath = importPath;
    this.home = context.storage.location;
    this.context = context;
  }

  /** Resumes or creates the session with exactly this name or id, and becomes its only writer. */
  session(name?: string, options: SessionOptions = {}): Promise<Session> {
    const opening = this.#runAnywhere(async () =>
      (await import("./open-session.js")).openSession(this.context, name, options),
    );
    this.context.opening.add(opening);
    return opening.finally(() => this.context.opening.delete(opening));
  }

  /** Returns a scope: one tenant's part of the store. Creating one is cheap, and it need not be closed. */
  scope(name: string): Scope {
    return scopeOf(name, this, new Store(this.context.within(checkScope(name))));
  }

  /** Returns the workspace that contains `folder`, not tied to any session. */
  workspace(folder?: string): Workspace {
    return new Workspace(this.context, this.context.path(folder));
  }

  list(options: ListOptions = {}): Promise<Listing> {
    return this.#runAnywhere(() => ask(this.context, "list", options));
  }

  /** Returns the workspace's newest session that has no parent. */
  async latest(options: OptionsOf<typeof LATEST_OPTIONS> = {}): Promise<Summary | undefined> {
    checkOptions("latest", LATEST_OPTIONS, options);
    return (await this.list({ project: options.workdir, limit: 1 })).sessions[0];
  }

  /** Returns a session's summary. `details` adds its cost, and the files it or its descendants changed. */
  inspect(session: string, options: OptionsOf<typeof INSPECT_OPTIONS> = {}): Promise<Inspection> {
    return this.#runAnywhere(async () => {
      checkOptions("inspect", INSPECT_OPTIONS, options);
      const summary = await this.context.storage.find(session);
      const shown = options.mask
        ? maskSummary(summary, await this.context.secretFinder(summary.workdir ?? undefined))
        : summary;
      return options.details
        ? (await import("../operations/inspect.js")).withDetails(this.context, shown)
        : shown;
    });
  }

  search(query: string, options: SearchOptions = {}): Promise<Found> {
    const { mask = this.context.options.mask } = Object(options);
    return this.#runAnywhere(() =>
      ask(this.context, "search", query, isPlainObject(options) ? { ...options, mask } : options),
    );
  }

  /** Returns what an agent in this repository would be told about an error or a task: nothing, unless it is sure. */
  recall(text: string, options: RecallOptions = {}): Promise<Recalled> {
    return this.#runOnDisk(async () =>
      (await import("../operations/recall/recall.js")).recall(this.context, text, options),
    );
  }

  events(session: string, options: EventOptions = {}): AsyncGenerator<SessionRecord> {
    return events(this.context, session, options);
  }

  /** Yields the conversation for reading: each message once, in its last version, with turn numbers. */
  log(session: string, options: LogOptions = {}): AsyncGenerator<LogRecord> {
    return log(this.context, session, options);
  }

  /** Yields the last few messages, then each new record, until the loop is left or `signal` aborts. */
  follow(session: string, options: FollowingOptions = {}): AsyncGenerator<SessionRecord> {
    return follow(this.context, session, options);
  }

  usage(options: UsageOptions = {}): Promise<UsageResult> {
    return this.#runAnywhere(() => ask(this.context, "usage", options));
  }

  /** Returns plan limits as the agents last reported them, with the sessions that used each window. */
  limits(options: LimitsOptions = {}): Promise<Limits> {
    return this.#runAnywhere(() => ask(this.context, "limits", options));
  }

  /** Reports each session's prompts, ending, changes and cost in a period, by default since yesterday. */
  digest(options: DigestOptions = {}): Promise<Digest> {
    return this.#runOnDisk(() => ask(this.context, "digest", options));
  }

  /** Fetches a newer table of list prices, which all estimates then use. A failure changes nothing. */
  updatePrices(options: UpdatePricesOptions = {}): Promise<UpdatedPrices> {
    return this.#runOnDisk(async () =>
      (await import("../operations/update-prices.js")).updatePrices(this.context, options),
    );
  }

  /** Returns one patch of the file changes by a session, or by all agents here, without others' edits. */
  changes(options: ChangesOptions = {}): Promise<Changes> {
    return this.#runOnDisk(async () => {
      const { changes } = await import("../operations/review/changes.js");
      return changes(this.context, workspaceScope(this.context, this.context.path(options.project)), options);
    });
  }

  /** Like `Session.messages`. It only reads, so the session may be running. */
  messages(session: string, options: MessageListOptions = {}): Promise<StoredMessage[]> {
    return this.#runAnywhere(async () => {
      const { listMessages } = await import("../context/conversation.js");
      return this.read(session, (source) => listMessages(source, options));
    });
  }

  /** @internal Runs `work`, perhaps more than once, on a session's records and blobs. */
  read<T>(session: string, work: (source: RecordSource) => T): Promise<T> {
    const { storage } = this.context;
    return this.#runAnywhere(async () => storage.read(await storage.find(session), work));
  }

  /** Changes a session's title, profile or metadata. */
  update(session: string, changes: SessionChanges, options: DryRunOption = {}): Promise<Summary> {
    return this.#runAnywhere(async () =>
      (await import("../operations/update.js")).update(this.context, session, changes, options),
    );
  }

  rename(session: string, name: string, options: DryRunOption = {}): Promise<Summary> {
    return this.#runAnywhere(async () =>
      (await import("../operations/rename.js")).rename(this.context, session, name, options),
    );
  }

  /** Creates a session that begins as a copy of `session`, up to record `at`. */
  fork(session: string, name: string, options: ForkOptions = {}): Promise<Summary> {
    return this.#runAnywhere(async () =>
      (await import("../operations/fork.js")).fork(this.context, session, name, options),
    );
  }

  /** Hides a session and its descendants from lists and searches by default. Nothing is deleted. */
  archive(session: string, options: DryRunOption = {}): Promise<Summary> {
    return this.#runAnywhere(async () =>
      (await import("../operations/archive.js")).setArchived(this.context, session, true, options),
    );
  }

  restore(session: string, options: DryRunOption = {}): Promise<Summary> {
    return this.#runAnywhere(async () =>
      (await import("../operations/archive.js")).setArchived(this.context, session, false, options),
    );
  }

  convert(session: string, to: Format, options: DryRunOption = {}): Promise<Summary> {
    return this.#runOnDisk(async () =>
      (await import("../operations/convert.js")).convert(this.context, session, to, options),
    );
  }

  /** Deletes a session and its descendants, and returns them. The start of a name never matches here. */
  delete(session: string, options: DeleteOptions = {}): Promise<Deleted> {
    return this.#runAnywhere(() => ask(this.context, "delete", session, options));
  }

  /** @internal The body of a scope's `erase`. It is static so that the whole store has no such method. */
  static erase(whole: Store, scoped: Store, options: DryRunOption = {}): Promise<Erased> {
    return scoped.#runAnywhere(async () => {
      const { checkErasable, withCopies } = await import("../operations/erase.js");
      checkErasable(scoped.context, options);
      return withCopies(whole.context, await ask(scoped.context, "erase", options));
    });
  }

  /** Archives or deletes old sessions. With no `action`, it only reports which sessions qualify. */
  prune(options: PruneOptions): Promise<Pruned> {
    return this.#runOnDisk(async () => (await import("../operations/prune.js")).prune(this.context, options));
  }

  /** Frees the blobs that nothing refers to and, with `olderThanDays`, old checkpoints. */
  gc(options: GcOptions = {}): Promise<Collected> {
    return this.#runOnDisk(async () => (await import("../operations/gc.js")).gc(this.context, options));
  }

  /** Compresses sessions with their blobs. A packed session stays readable, and an append unpacks it. */
  pack(options: PackOptions = {}): Promise<Packed> {
    return this.#runOnDisk(async () => (await import("../operations/pack.js")).pack(this.context, options));
  }

  unpack(options: UnpackOptions = {}): Promise<Packed> {
    return this.#runOnDisk(async () => (await import("../operations/pack.js")).unpack(this.context, options));
  }

  /** Uploads this store's new data to a remote: a folder or an S3 bucket. */
  push(options: PushOptions = {}): Promise<Pushed> {
    return this.#runOnDisk(async () =>
      (await import("../operations/backup/push.js")).push(this.context, options),
    );
  }

  /** @internal */
  autoPush(options: PushOptions): Promise<Pushed | undefined> {
    return this.#runOnDisk(async () =>
      (await import("../operations/backup/push.js")).autoPush(this.context, options),
    );
  }

  /** Merges in the data that every machine has pushed to a remote folder or bucket. */
  pull(options: PullOptions = {}): Promise<Pulled> {
    return this.#runOnDisk(async () =>
      (await import("../operations/backup/pull.js")).pull(this.context, options),
    );
  }

  /** Downloads and verifies everything on a remote. */
  verifyRemote(remote?: string, options: Record<string, never> = {}): Promise<Verified> {
    return this.#runOnDisk(async () => {
      checkOptions("verifyRemote", {}, options);
      return (await import("../operations/backup/verify-remote.js")).verifyRemote(this.context, remote);
    });
  }

  /** Rewrites this machine's part of a remote without deleted or scrubbed data, and can change its key. */
  cleanRemote(options: CleanOptions = {}): Promise<Cleaned> {
    return this.#runOnDisk(async () =>
      (await import("../operations/backup/clean-remote.js")).cleanRemote(this.context, options),
    );
  }

  /** Lists each secret found in the store once, masked, with the places that hold it. Changes nothing. */
  scanSecrets(options: ScanOptions = {}): Promise<Scan> {
    return this.#runOnDisk(async () =>
      (await import("../operations/scrub/scan.js")).scanSecrets(this.context, options),
    );
  }

  /** Removes secrets from the store for good, and keeps them from being stored again. */
  scrubSecrets(options: ScrubOptions = {}): Promise<ScrubResult> {
    return this.#runOnDisk(async () =>
      (await import("../operations/scrub/scrub.js")).scrubSecrets(this.context, options),
    );
  }

  /** Verifies the whole store, and changes nothing. */
  doctor(): Promise<Diagnosis> {
    return this.#runOnDisk(async () => (await import("../operations/doctor.js")).doctor(this.context));
  }

  /**
   * Checks a session for damage. If `expectedRevision` is the revision that an earlier check returned, also
   * repairs the session, restoring only data that can be verified.
   */
  repair(session: string, options: RepairOptions = {}): Promise<RepairResult> {
    return this.#runOnDisk(async () =>
      (await import("../operations/repair.js")).repair(this.context, session, options),
    );
  }

  /** Puts a session in a group whose members see digests of one another. `null` removes it from its group. */
  group(session: string, group: string | null, options: DryRunOption = {}): Promise<Summary> {
    return this.#runAnywhere(async () =>
      (await import("../operations/group.js")).setGroup(this.context, session, group, options),
    );
  }

  /** Saves a lesson for a project's later handoffs. The project is the given session's, or this workspace. */
  addExperience(text: string, options: ExperienceOptions = {}): Promise<Experience> {
    return this.#runOnDisk(async () =>
      (await import("../operations/experiences.js")).add(this.context, text, options),
    );
  }

  experiences(options: OptionsOf<typeof PROJECT_OPTIONS> = {}): Promise<Experience[]> {
    return this.#runOnDisk(async () =>
      (await import("../operations/experiences.js")).list(this.context, options),
    );
  }

  forgetExperience(id: string, options: DryRunOption = {}): Promise<Experience> {
    return this.#runOnDisk(async () =>
      (await import("../operations/experiences.js")).forget(this.context, id, options),
    );
  }

  export(session: string, options: ExportOptions): Promise<Exported> {
    return this.#runAnywhere(async () =>
      (await import("../operations/export/export.js")).exportSession(this.context, session, options),
    );
  }

  import(path: string, options: ImportOptions = {}): Promise<Imported> {
    return this.#runAnywhere(() => this.#importPath(this.context, path, options));
  }

  /** Prepares a session for its own agent or another, and returns the resume command without running it. */
  resume(session: string, options: ResumeOptions = {}): Promise<Resumed> {
    return this.#runOnDisk(async () =>
      (await import("../operations/resume/resume.js")).resume(this.context, session, options),
    );
  }

  /** Returns a Markdown summary from which any agent can continue the work. Changes nothing. */
  handoff(session: string, options: Record<string, never> = {}): Promise<string> {
    return this.#runOnDisk(async () => {
      checkOptions("handoff", {}, options);
      return (await import("../operations/resume/handoff.js")).handoff(this.context, session);
    });
  }

  /** Imports new history from the supported agents on this machine. */
  sync(options: SyncOptions = {}): Promise<Synced> {
    return this.#runOnDisk(async () =>
      (await import("../operations/import/sync.js")).sync(this.context, options),
    );
  }

  /** Syncs now and whenever an agent's history changes, until the loop is left or `signal` aborts. */
  async *watch(options: WatchOptions = {}): AsyncGenerator<Synced> {
    yield* await this.#runOnDisk(async () =>
      (await import("../operations/import/sync.js")).watch(this.context, options),
    );
  }

  /** Lists the agents that have history files on this machine, without reading or importing the files. */
  histories(): Promise<History[]> {
    return this.#runOnDisk(async () =>
      (await import("../operations/import/sync.js")).histories(this.context),
    );
  }

  /** Like `histories`, but it counts only the files that are new or changed since their last import. */
  unsynced(): Promise<History[]> {
    return this.#runOnDisk(async () => (await import("../operations/import/sync.js")).unsynced(this.context));
  }

  tabs(): Promise<Tabs> {
    return this.#runOnDisk(async () => (await import("../operations/tabs.js")).listTabs(this.context));
  }

  openTab(session: string, options: DryRunOption = {}): Promise<Tabs> {
    return this.#runOnDisk(async () =>
      (await import("../operations/tabs.js")).openTab(this.context, session, options),
    );
  }

  closeTab(session: string, options: DryRunOption = {}): Promise<Tabs> {
    return this.#runOnDisk(async () =>
      (await import("../operations/tabs.js")).closeTab(this.context, session, options),
    );
  }

  /** Returns a secret masker, for results that have no `mask` option. Mask only the parts that you show. */
  masker(): Promise<Masker> {
    return this.#runAnywhere(async () => {
      const hasPatterns = (await this.context.redactPatterns()).length > 0;
      return maskerOf(await lenientFinder(this.context), hasPatterns ? undefined : mayHoldSecret);
    });
  }

  /** Builds a provider's request from a session's history. It only reads, so the session may be running. */
  project<T extends Target>(session: string, options: ProjectOptions<T>): Promise<Projection<Requests[T]>> {
    return this.#runAnywhere(async () => {
      const { projectFrom, rendererFor } = await import("../context/request.js");
      const { storage } = this.context;
      const summary = await storage.find(session);
      const settings = await this.context.storedSettings(summary);
      return storage.read(summary, (source) => projectFrom(source, settings, rendererFor(options), options));
    });
  }

  /**
   * Like `Session.compact`. This method, `uncompact`, `drop`, `undrop`, `pin` and `unpin` fail if another
   * store has the session open.
   */
  compact(session: string, options?: CompactOptions): Promise<Compaction> {
    return this.#withSession(session, (open) => open.compact(options), { leavesFiles: !options?.dryRun });
  }

  uncompact(session: string, options: DryRunOption = {}): Promise<{ seq: number }> {
    return this.#withSession(session, (open) => open.uncompact(options));
  }

  drop(session: string, turns?: number, options: DryRunOption = {}): Promise<Dropped> {
    return this.#withSession(session, (open) => open.drop(turns, options));
  }

  /** Like `Session.rewind`. For another agent's session, even while it runs, only files are reverted. */
  rewind(session: string, options: RewindOptions = {}): Promise<Rewound> {
    return this.#runOnDisk(async () =>
      (await import("./stored-session.js")).rewindStored(this.context, session, options),
    );
  }

  undrop(session: string, options?: UndropOptions): Promise<Dropped> {
    return this.#withSession(session, (open) => open.undrop(options));
  }

  pin(session: string, text: string, options: DryRunOption = {}): Promise<Pin> {
    return this.#withSession(session, (open) => open.pin(text, options));
  }

  unpin(session: string, id: number, options: DryRunOption = {}): Promise<Pin> {
    return this.#withSession(session, (open) => open.unpin(id, options));
  }

  /** Returns the notes that a session's agents have written, ordered by agent and name. */
  notes(session: string, options: NotesOptions = {}): Promise<Note[]> {
    return this.#runAnywhere(async () => {
      const { readNotes } = await import("../operations/notes.js");
      return readNotes(this.context, await this.context.storage.find(session), options);
    });
  }

  /** Returns the exact bytes of an artifact (long tool output), or of other content that is cited by id. */
  artifact(id: string): Promise<Uint8Array> {
    return this.#runAnywhere(async () =>
      (await import("../operations/find-artifact.js")).recallAnywhere(this.context, id),
    );
  }

  async readArtifact(id: string, options: PageOptions = {}): Promise<ArtifactPage> {
    const { readPage } = await import("../sessions/artifacts/read.js");
    return readPage(id, await this.#artifactText(id, options), options);
  }

  /** Finds lines in an artifact. `pattern` is an RE2 regular expression or, if invalid as one, plain text. */
  async grepArtifact(id: string, pattern: string, options: PageOptions = {}): Promise<ArtifactMatches> {
    const { grepText } = await import("../sessions/artifacts/grep.js");
    return grepText(id, await this.#artifactText(id, options), pattern, options);
  }

  /**
   * Rebuilds the index and each session's derived files. This should not change any result, because the index
   * and those files repair themselves when they are used.
   */
  reindex(options: DryRunOption = {}): Promise<{ sessions: number }> {
    return this.#runOnDisk(async () =>
      (await import("../operations/reindex.js")).reindex(this.context, options),
    );
  }

  /** Records that a project moved from `oldPath` to `newPath`, when turnlog could not detect the move. */
  relink(oldPath: string, newPath: string, options: DryRunOption = {}): Promise<Relinked> {
    return this.#runOnDisk(async () =>
      (await import("../operations/relink.js")).relink(this.context, oldPath, newPath, options),
    );
  }

  /** Closes the sessions that are still open, and the index. */
  async close(): Promise<void> {
    this.context.markClosed();
    await Promise.allSettled(this.context.opening);
    const results = await Promise.allSettled(
      [...this.context.sessions.values()].map((session) => session.close()),
    );
    await Promise.allSettled(Array.from(this.context.streams, (end) => end()));
    await closeThreads(this.context);
    await this.context.storage.close();
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** Closes the store at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal False for a store in a database, which has no workspaces, checkpoints or agents' histories. */
  get isOnDisk(): boolean {
    return this.context.storage.isOnDisk;
  }

  /** @internal The folder, variables and settings that the store was opened with. */
  get surroundings(): Pick<Environment, "env" | "path" | "redactPatterns"> &
    Pick<Home, "warn"> & { layers(): Promise<Layer[]> } {
    const { context } = this;
    return {
      env: context.env,
      path: (given) => context.path(given),
      layers: () => context.projectLayers(),
      redactPatterns: () => context.redactPatterns(),
      warn: context.home.warn,
    };
  }

  /** @internal Returns the process that is writing the session with this id. */
  async writerOf(id: string): Promise<WriterProcess> {
    return (await import("../sessions/holder.js")).writerProcess(this.context.home, id);
  }

  /**
   * @internal Returns a function that finds the data that an MCP call may access. If `fixed` names a session,
   * every call gets that session.
   */
  async toolHosts(fixed: string | undefined): Promise<(incoming: Incoming) => ToolHost> {
    return (await import("../operations/tool-server/host.js")).serverHosts(this.context, fixed);
  }

  #withSession<T>(session: string, work: (open: Session) => Promise<T>, options = {}): Promise<T> {
    return this.#runAnywhere(async () =>
      (await import("./stored-session.js")).withSession(this.context, session, work, options),
    );
  }

  async #artifactText(id: string, options: MaskOptions): Promise<string> {
    const whole = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await this.artifact(id));
    const find = await finderIfMasking(this.context, options);
    return find ? maskKeepingLines(whole, find) : whole;
  }

  /** Runs the body of a method that needs a store on disk. */
  async #runOnDisk<T>(work: () => Promise<T>): Promise<T> {
    if (!this.context.storage.isOnDisk) throw needsDisk();
    return this.#runAnywhere(work);
  }

  /** Runs the body of a method that reaches sessions only through the storage interface. */
  async #runAnywhere<T>(work: () => Promise<T>): Promise<T> {
    this.context.checkOpen();
    this.context.catalog.beginOperation();
    const result = withTurnlogErrors(work);
    return this.context.options.maskTitles ? withMaskedTitles(this.context, result) : result;
  }
}

/** Opens a store without creating any file. Checks the settings, so that a mistake in them fails early. */
export function openStore(options: StoreOptions = {}): Promise<Store> {
  return withTurnlogErrors(() => {
    checkOptions("openStore", STORE_OPTIONS, options);
    return storeOn(ON_DISK.storageFor, options);
  });
}

/** @internal Opens a store whose sessions are kept in the given storage. */
export async function storeOn(
  storageFor: StoreParts["storageFor"],
  options: StoreOptions,
  importPath?: Importer,
): Promise<Store> {
  const context = new StoreContext(options, { ...ON_DISK, storageFor });
  await context.checkSettings();
  return new Store(context, importPath);
}

/** One tenant's part of a store. It sees and changes only its own sessions. Ids and names match exactly. */
export type Scope = { readonly name: string } & Pick<Store, (typeof SCOPE_METHODS)[number]> & {
    /** Removes all that this scope has, for good. Removes nothing while one of its sessions is running. */
    erase(options?: DryRunOption): Promise<Erased>;
    /** @internal */
    read: Store["read"];
  };

/** Exposes `SCOPE_METHODS` and `read` of `narrowed`, a store whose catalog is limited to the scope. */
function scopeOf(name: string, whole: Store, narrowed: Store): Scope {
  const verbs = [...SCOPE_METHODS, "read" as const].map((verb) => [verb, narrowed[verb].bind(narrowed)]);
  const erase = (options?: DryRunOption) => Store.erase(whole, narrowed, options);
  const scope = Object.freeze({ name, ...Object.fromEntries(verbs), erase });
  storesOfScopes.set(scope, narrowed);
  return scope;
}

const storesOfScopes = new WeakMap<object, Store>();

/** @internal Returns an object that is the same for an open store and all its scopes, to key a cache by. */
export function storeIdentity(storeOrScope: object): object {
  const store = storesOfScopes.get(storeOrScope) ?? storeOrScope;
  return store instanceof Store ? store.context.home : store;
}
