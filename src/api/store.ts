import { resumeCommand } from "../agents/resume-command.js";
import type { ArtifactMatches } from "../artifacts/grep.js";
import type { ArtifactPage, PageOptions } from "../artifacts/read.js";
import type { Cleaned, CleanOptions } from "../backup/clean.js";
import type { Pulled, PullOptions } from "../backup/pull.js";
import type { Pushed, PushOptions } from "../backup/push.js";
import type { Verified } from "../backup/verify.js";
import type { ExportOptions } from "../bundles/export.js";
import type { Exported } from "../bundles/write.js";
import type { Found } from "../catalog/find-text.js";
import { findSession, type Listing, type ListOptions } from "../catalog/list.js";
import type { SearchOptions } from "../catalog/search.js";
import { StoreContext } from "../catalog/store-context.js";
import type { Tabs } from "../catalog/tabs.js";
import type { UsageOptions, UsageResult } from "../catalog/usage.js";
import { stopIndexCheck } from "../catalog/weekly-check.js";
import type { Layer } from "../config/layers.js";
import type { Experience } from "../experiences/experiences.js";
import type { Imported, ImportOptions } from "../import/import-path.js";
import type { History, Synced, SyncOptions, WatchOptions } from "../import/sync.js";
import { explaining } from "../model/errors.js";
import type { Target } from "../model/message.js";
import type { Format, SessionRecord } from "../model/records.js";
import type { Pin } from "../model/step.js";
import type { Summary } from "../model/summary.js";
import type { Note } from "../notes/notes.js";
import type { NotesOptions } from "../notes/read.js";
import type { Compaction, StoppableCompactOptions } from "../projection/compactor.js";
import type { MessageListOptions, StoredMessage } from "../projection/conversation.js";
import type { Dropped } from "../projection/drop.js";
import type { Projection } from "../projection/project.js";
import type { Requests } from "../projection/renderers/requests.js";
import type { ProjectOptions } from "../projection/request.js";
import type { RecordSource } from "../projection/window/replay.js";
import { mayHoldSecret } from "../redaction/hints.js";
import { maskSummary } from "../redaction/mask.js";
import {
  finderIfMasking,
  lenientFinder,
  type Masker,
  type MaskOptions,
  maskerOf,
  maskKeepingLines,
} from "../redaction/masker.js";
import type { Resumed, ResumeOptions } from "../resume/resume.js";
import type { Changes, ChangesOptions } from "../review/changes.js";
import type { Inspection } from "../review/inspect.js";
import type { SessionChanges } from "../sessions/facts.js";
import type { WriterProcess } from "../sessions/holder.js";
import type { LogRecord } from "../sessions/log.js";
import type { DryRunOption } from "../sessions/preview.js";
import type { Home } from "../storage/home.js";
import type { Incoming } from "../tools/server/caller.js";
import type { ToolHost } from "../tools/types.js";
import type { Deleted, DeleteOptions } from "../upkeep/delete.js";
import type { Diagnosis } from "../upkeep/doctor.js";
import type { Collected, GcOptions } from "../upkeep/gc.js";
import type { Packed, PackOptions, UnpackOptions } from "../upkeep/pack.js";
import type { Pruned, PruneOptions } from "../upkeep/prune.js";
import type { Relinked } from "../upkeep/relink.js";
import type { RepairResult } from "../upkeep/repair.js";
import type { Scan, ScanOptions } from "../upkeep/secrets/scan.js";
import type { ScrubOptions, ScrubResult } from "../upkeep/secrets/scrub.js";
import type { Environment, StoreOptions } from "../workspaces/environment.js";
import { ask, closeThreads } from "./ask.js";
import { type EventOptions, events, type FollowingOptions, follow, type LogOptions, log } from "./events.js";
import { checkOptions } from "./known-options.js";
import { withMaskedTitles } from "./mask-titles.js";
import type { SessionOptions } from "./open-session.js";
import type { RewindOptions, Rewound } from "./rewind.js";
import { checkScope, type Scope, scopeOf } from "./scope.js";
import type { Session } from "./session.js";
import { Workspace } from "./workspace.js";
import { workspaceScope } from "./workspace-scope.js";

export type { Masker };

/**
 * A folder of sessions and checkpoints, which any number of processes may share.
 *
 * Where a method takes a `session`, that is its id, its name, its id in the agent that it came from, or a
 * unique start of one of them. Each verb's code is loaded when it is first used.
 */
export class Store {
  /** The store's folder. */
  readonly home: string;
  /** @internal */
  readonly context: StoreContext;

  /** @internal */
  constructor(context: StoreContext) {
    this.home = context.home.paths.root;
    this.context = context;
  }

  /** Resumes the session with exactly this name or id, or creates it, as its one writer. */
  session(name?: string, options: SessionOptions = {}): Promise<Session> {
    checkOptions(this.context, "session", options);
    const opening = this.#run(async () =>
      (await import("./open-session.js")).openSession(this.context, name, options),
    );
    this.context.opening.add(opening);
    return opening.finally(() => this.context.opening.delete(opening));
  }

  /** One tenant's part of the store. It costs nothing to make, and need not be closed. */
  scope(name: string): Scope {
    return scopeOf(name, new Store(this.context.within(checkScope(name))));
  }

  /** The workspace that a folder is in, outside any session. */
  workspace(folder?: string): Workspace {
    return new Workspace(this.context, this.context.path(folder));
  }

  list(options: ListOptions = {}): Promise<Listing> {
    checkOptions(this.context, "list", options);
    return this.#run(() => ask(this.context, "list", options));
  }

  /** The workspace's newest root session. */
  async latest(options: { workdir?: string } = {}): Promise<Summary | undefined> {
    return (await this.list({ project: options.workdir, limit: 1 })).sessions[0];
  }

  /** With `details`, it also estimates the cost, and names the files that the session and its descendants changed. */
  inspect(session: string, options: { mask?: boolean; details?: boolean } = {}): Promise<Inspection> {
    return this.#run(async () => {
      const summary = await findSession(this.context, session);
      const shown = options.mask
        ? maskSummary(summary, await this.context.secretFinder(summary.workdir ?? undefined))
        : summary;
      return options.details
        ? (await import("../review/inspect.js")).withDetails(this.context, shown)
        : shown;
    });
  }

  search(query: string, options: SearchOptions = {}): Promise<Found> {
    checkOptions(this.context, "search", options);
    const { mask = this.context.options.mask } = options;
    return this.#run(() => ask(this.context, "search", query, { ...options, mask }));
  }

  events(session: string, options: EventOptions = {}): AsyncGenerator<SessionRecord> {
    return events(this.context, session, options);
  }

  /** The conversation as a person reads it: each message once, in its last version, and prompts with their turn. */
  log(session: string, options: LogOptions = {}): AsyncGenerator<LogRecord> {
    return log(this.context, session, options);
  }

  /** The last few messages, then each record as it is appended, until the loop is left or `signal` aborts. */
  follow(session: string, options: FollowingOptions = {}): AsyncGenerator<SessionRecord> {
    return follow(this.context, session, options);
  }

  usage(options: UsageOptions = {}): Promise<UsageResult> {
    checkOptions(this.context, "usage", options);
    return this.#run(() => ask(this.context, "usage", options));
  }

  /** All that a session, or every agent in this workspace, changed in files: one patch, without others' edits. */
  changes(options: ChangesOptions = {}): Promise<Changes> {
    return this.#run(async () =>
      (await import("../review/changes.js")).changes(
        this.context,
        workspaceScope(this.context, this.context.path(options.project)),
        options,
      ),
    );
  }

  /** A `Session`'s `messages`. The session may be running: it is only read. */
  messages(session: string, options: MessageListOptions = {}): Promise<StoredMessage[]> {
    checkOptions(this.context, "messages", options);
    return this.#run(async () =>
      (await import("../projection/conversation.js")).listMessages(await this.sourceOf(session), options),
    );
  }

  /** @internal A session's records and blobs, for reading. */
  sourceOf(session: string): Promise<RecordSource> {
    return this.#run(async () => {
      const { id } = await findSession(this.context, session);
      return (await import("../projection/record-source.js")).storedSource(this.context.home, id);
    });
  }

  /** Changes a session's title, profile or metadata. */
  update(session: string, changes: SessionChanges): Promise<Summary> {
    checkOptions(this.context, "update", changes);
    return this.#run(async () =>
      (await import("../upkeep/update.js")).update(this.context, session, changes),
    );
  }

  rename(session: string, name: string, options: DryRunOption = {}): Promise<Summary> {
    return this.#run(async () =>
      (await import("../upkeep/rename.js")).rename(this.context, session, name, options),
    );
  }

  /** A new session that begins as a copy of this one, up to record `at`. */
  fork(session: string, name: string, options: { at?: number } & DryRunOption = {}): Promise<Summary> {
    return this.#run(async () =>
      (await import("../upkeep/fork.js")).fork(this.context, session, name, options),
    );
  }

  /** Hides a session and its descendants from lists and searches. Nothing else changes. */
  archive(session: string, options: DryRunOption = {}): Promise<Summary> {
    return this.#run(async () =>
      (await import("../upkeep/archive.js")).setArchived(this.context, session, true, options),
    );
  }

  restore(session: string, options: DryRunOption = {}): Promise<Summary> {
    return this.#run(async () =>
      (await import("../upkeep/archive.js")).setArchived(this.context, session, false, options),
    );
  }

  convert(session: string, to: Format, options: DryRunOption = {}): Promise<Summary> {
    return this.#run(async () =>
      (await import("../upkeep/convert.js")).convert(this.context, session, to, options),
    );
  }

  /** Deletes a session, by its whole name or its id, and its descendants. Gives what went, or would go. */
  delete(session: string, options: DeleteOptions = {}): Promise<Deleted> {
    checkOptions(this.context, "delete", options);
    return this.#run(() => ask(this.context, "delete", session, options));
  }

  /** Archives or deletes old sessions. With no `action`, it only says what would go. */
  prune(options: PruneOptions): Promise<Pruned> {
    return this.#run(async () => (await import("../upkeep/prune.js")).prune(this.context, options));
  }

  /** Frees the blobs that nothing refers to and, with `olderThanDays`, old checkpoints. */
  gc(options: GcOptions = {}): Promise<Collected> {
    checkOptions(this.context, "gc", options);
    return this.#run(async () => (await import("../upkeep/gc.js")).gc(this.context, options));
  }

  /** Compresses sessions with their blobs. They are read as before, and an append unpacks one. */
  pack(options: PackOptions = {}): Promise<Packed> {
    return this.#run(async () => (await import("../upkeep/pack.js")).pack(this.context, options));
  }

  unpack(options: UnpackOptions = {}): Promise<Packed> {
    return this.#run(async () => (await import("../upkeep/pack.js")).unpack(this.context, options));
  }

  /** Sends a folder or a bucket what it lacks of this store. */
  push(options: PushOptions = {}): Promise<Pushed> {
    return this.#run(async () => (await import("../backup/push.js")).push(this.context, options));
  }

  /** @internal */
  autoPush(options: PushOptions): Promise<Pushed | undefined> {
    return this.#run(async () => (await import("../backup/push.js")).autoPush(this.context, options));
  }

  /** Merges in what every machine has pushed to a folder or a bucket. */
  pull(options: PullOptions = {}): Promise<Pulled> {
    return this.#run(async () => (await import("../backup/pull.js")).pull(this.context, options));
  }

  /** Reads all of a remote back, and checks it. */
  verifyRemote(remote?: string): Promise<Verified> {
    return this.#run(async () => (await import("../backup/verify.js")).verifyRemote(this.context, remote));
  }

  /** Rewrites this machine's part of a remote without what was deleted or scrubbed, under the present key. */
  cleanRemote(options: CleanOptions = {}): Promise<Cleaned> {
    return this.#run(async () => (await import("../backup/clean.js")).cleanRemote(this.context, options));
  }

  /** Each secret in the store once, masked, with every place that holds it. It changes nothing. */
  scanSecrets(options: ScanOptions = {}): Promise<Scan> {
    return this.#run(async () =>
      (await import("../upkeep/secrets/scan.js")).scanSecrets(this.context, options),
    );
  }

  /** Removes secrets from the whole store for good, and keeps them from coming back. */
  scrubSecrets(options: ScrubOptions = {}): Promise<ScrubResult> {
    return this.#run(async () =>
      (await import("../upkeep/secrets/scrub.js")).scrubSecrets(this.context, options),
    );
  }

  /** Verifies the whole store, and changes nothing. */
  doctor(): Promise<Diagnosis> {
    return this.#run(async () => (await import("../upkeep/doctor.js")).doctor(this.context));
  }

  /** Inspects a session. Given the `revision` that an inspection found, it also mends what it can prove. */
  repair(session: string, options: { expectedRevision?: number } & DryRunOption = {}): Promise<RepairResult> {
    return this.#run(async () =>
      (await import("../upkeep/repair.js")).repair(
        this.context,
        session,
        options.dryRun ? undefined : options.expectedRevision,
      ),
    );
  }

  /** Puts a session in a context group or, with null, takes it out. */
  group(session: string, group: string | null, options: DryRunOption = {}): Promise<Summary> {
    return this.#run(async () =>
      (await import("../upkeep/group.js")).setGroup(this.context, session, group, options),
    );
  }

  /** A lesson for the later handoffs of a project: the session's, or this workspace. */
  addExperience(text: string, options: { session?: string } & DryRunOption = {}): Promise<Experience> {
    return this.#run(async () => (await import("../upkeep/experiences.js")).add(this.context, text, options));
  }

  experiences(options: Pick<ListOptions, "project" | "allProjects"> = {}): Promise<Experience[]> {
    return this.#run(async () => (await import("../upkeep/experiences.js")).list(this.context, options));
  }

  forgetExperience(id: string, options: DryRunOption = {}): Promise<Experience> {
    return this.#run(async () =>
      (await import("../upkeep/experiences.js")).forget(this.context, id, options),
    );
  }

  export(session: string, options: ExportOptions): Promise<Exported> {
    return this.#run(async () =>
      (await import("../bundles/export.js")).exportSession(this.context, session, options),
    );
  }

  import(path: string, options: ImportOptions = {}): Promise<Imported> {
    return this.#run(async () =>
      (await import("../import/import-path.js")).importPath(this.context, path, options),
    );
  }

  /** Gets a session ready for its agent, or for another, and gives the command that resumes it. It starts no conversation. */
  resume(session: string, options: ResumeOptions = {}): Promise<Resumed> {
    return this.#run(async () =>
      (await import("../resume/resume.js")).resume(this.context, session, options),
    );
  }

  /** What any agent needs in order to carry on the work, as Markdown. It changes nothing. */
  handoff(session: string): Promise<string> {
    return this.#run(async () => {
      const { portableHandoff, wholeHistory } = await import("../projection/handoff.js");
      const summary = await findSession(this.context, session);
      return portableHandoff(this.context, summary, await wholeHistory(this.context, summary));
    });
  }

  /** Imports what is new from every agent on this machine. */
  sync(options: SyncOptions = {}): Promise<Synced> {
    return this.#run(async () => (await import("../import/sync.js")).sync(this.context, options));
  }

  /** A sync, then one more whenever there is news, until the loop is left or `signal` aborts. */
  async *watch(options: WatchOptions = {}): AsyncGenerator<Synced> {
    yield* await this.#run(async () => (await import("../import/sync.js")).watch(this.context, options));
  }

  /** The agents that have a history on this machine. Nothing is read or written. */
  histories(): Promise<History[]> {
    return this.#run(async () => (await import("../import/sync.js")).histories(this.context));
  }

  /** Like `histories`, but it counts only the files that are new or changed since the last sync. */
  unsynced(): Promise<History[]> {
    return this.#run(async () => (await import("../import/sync.js")).unsynced(this.context));
  }

  tabs(): Promise<Tabs> {
    return this.#run(async () => (await import("../catalog/tabs.js")).listTabs(this.context));
  }

  openTab(session: string, options: DryRunOption = {}): Promise<Tabs> {
    return this.#run(async () =>
      (await import("../catalog/tabs.js")).openTab(this.context, session, options),
    );
  }

  closeTab(session: string, options: DryRunOption = {}): Promise<Tabs> {
    return this.#run(async () =>
      (await import("../catalog/tabs.js")).closeTab(this.context, session, options),
    );
  }

  /** For what has no `mask` option, such as a list or a patch, so that only what is shown need be masked. */
  masker(): Promise<Masker> {
    return this.#run(async () => {
      const hasPatterns = (await this.context.redactPatterns()).length > 0;
      return maskerOf(await lenientFinder(this.context), hasPatterns ? undefined : mayHoldSecret);
    });
  }

  /** A session's history as a provider's request. The session may be running: it is only read. */
  project<T extends Target>(session: string, options: ProjectOptions<T>): Promise<Projection<Requests[T]>> {
    checkOptions(this.context, "project", options);
    return this.#run(async () =>
      (await import("../projection/request.js")).projectStored(
        this.context,
        await findSession(this.context, session),
        options,
      ),
    );
  }

  /** The methods from here to `unpin` are `Session`'s methods, for a session that no other store has open. */
  compact(session: string, options?: StoppableCompactOptions & DryRunOption): Promise<Compaction> {
    return this.#withSession(session, (open) => open.compact(options), { leavesFiles: !options?.dryRun });
  }

  uncompact(session: string, options: DryRunOption = {}): Promise<{ seq: number }> {
    return this.#withSession(session, (open) => open.uncompact(), options);
  }

  drop(session: string, turns?: number, options: DryRunOption = {}): Promise<Dropped> {
    return this.#withSession(session, (open) => open.drop(turns), options);
  }

  /** For another agent's session it takes back only the files, and the agent may be running. */
  rewind(session: string, options: RewindOptions = {}): Promise<Rewound> {
    return this.#run(async () => (await import("./rewind.js")).rewindStored(this.context, session, options));
  }

  undrop(session: string, options?: { force?: boolean } & DryRunOption): Promise<Dropped> {
    return this.#withSession(session, (open) => open.undrop(options));
  }

  pin(session: string, text: string, options: DryRunOption = {}): Promise<Pin> {
    return this.#withSession(session, (open) => open.pin(text), options);
  }

  unpin(session: string, id: number, options: DryRunOption = {}): Promise<Pin> {
    return this.#withSession(session, (open) => open.unpin(id), options);
  }

  /** The notes that a session's agents have kept, by agent and name. */
  notes(session: string, options: NotesOptions = {}): Promise<Note[]> {
    return this.#run(async () =>
      (await import("../notes/read.js")).readNotes(
        this.context,
        await findSession(this.context, session),
        options,
      ),
    );
  }

  /** The whole of an artifact, or of what a stub stands for, exactly. */
  artifact(id: string): Promise<Uint8Array> {
    return this.#run(async () =>
      (await import("../catalog/find-artifact.js")).recallAnywhere(this.context, id),
    );
  }

  async readArtifact(id: string, options: PageOptions & MaskOptions = {}): Promise<ArtifactPage> {
    return (await import("../artifacts/read.js")).readPage(
      id,
      await this.#artifactText(id, options),
      options,
    );
  }

  /** `pattern` is an RE2 regular expression or, failing that, plain text. */
  async grepArtifact(
    id: string,
    pattern: string,
    options: PageOptions & MaskOptions = {},
  ): Promise<ArtifactMatches> {
    return (await import("../artifacts/grep.js")).grepText(
      id,
      await this.#artifactText(id, options),
      pattern,
      options,
    );
  }

  /** Builds the index and the sidecars again. No answer should change; both mend themselves as they are used. */
  reindex(options: DryRunOption = {}): Promise<{ sessions: number }> {
    return this.#run(async () => (await import("../upkeep/reindex.js")).reindex(this.context, options));
  }

  /** Says that the project which was at one path is now at another, where turnlog could not tell by itself. */
  relink(oldPath: string, newPath: string, options: DryRunOption = {}): Promise<Relinked> {
    return this.#run(async () =>
      (await import("../upkeep/relink.js")).relink(this.context, oldPath, newPath, options),
    );
  }

  /** Closes the sessions that are still open, and the index. */
  async close(): Promise<void> {
    this.context.markClosed();
    await Promise.allSettled(this.context.opening);
    const results = await Promise.allSettled(
      [...this.context.sessions.values()].map((session) => session.close()),
    );
    await closeThreads(this.context);
    await stopIndexCheck(this.context.home);
    this.context.catalog.close();
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** Closes it at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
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

  /** @internal The process that is writing a session, by its id. */
  async writerOf(id: string): Promise<WriterProcess> {
    return (await import("../sessions/holder.js")).writerProcess(this.context.home, id);
  }

  /** @internal What each call to the MCP server may reach. With `fixed`, that session is every caller's. */
  async toolHosts(fixed: string | undefined): Promise<(incoming: Incoming) => ToolHost> {
    return (await import("../tools/server/host.js")).serverHosts(this.context, fixed);
  }

  #withSession<T>(session: string, work: (open: Session) => Promise<T>, options = {}): Promise<T> {
    return this.#run(async () =>
      (await import("./with-session.js")).withSession(this.context, session, work, options),
    );
  }

  async #artifactText(id: string, options: MaskOptions): Promise<string> {
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await this.artifact(id));
    const find = await finderIfMasking(this.context, options);
    return find ? maskKeepingLines(text, find) : text;
  }

  async #run<T>(work: () => Promise<T>): Promise<T> {
    this.context.checkOpen();
    this.context.catalog.beginOperation();
    const result = explaining(work);
    return this.context.options.maskTitles ? withMaskedTitles(this.context, result) : result;
  }
}

/** Opening creates nothing. It checks the settings, so that a mistake in them stops a program before it starts. */
export function openStore(options: StoreOptions = {}): Promise<Store> {
  return explaining(async () => {
    const context = new StoreContext(options, resumeCommand);
    checkOptions(context, "openStore", options);
    await context.checkSettings();
    return new Store(context);
  });
}
