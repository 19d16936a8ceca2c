import type { StoreContext } from "../catalog/store-context.js";
import type { Settings } from "../config/settings.js";
import {
  AUTO_COMPACT_OPTIONS,
  type AutoCompactOptions,
  COMPACT_OPTIONS,
  type Compaction,
  type CompactOptions,
  Compactor,
} from "../context/compactor.js";
import {
  type CustomRecord,
  listCustom,
  listMessages,
  type MessageId,
  type MessageListOptions,
  planEdit,
  planRegenerate,
  type StoredMessage,
} from "../context/conversation.js";
import type { Dialect } from "../context/dialects/dialects.js";
import { type Dropped, UNDROP_OPTIONS, type UndropOptions } from "../context/drop.js";
import type { Projection } from "../context/project.js";
import type { Requests } from "../context/renderers/requests.js";
import type { Renderer } from "../context/repairs/target.js";
import type { ProjectOptions } from "../context/request.js";
import { SETUP_OPTIONS, type SetupOptions } from "../context/setup.js";
import { TOOL_OPTIONS, type ToolOptions } from "../context/tools/policy.js";
import { missingToolWarning, sessionTools } from "../context/tools/session-tools.js";
import type { Toolset } from "../context/tools/toolset.js";
import type { RecordSource } from "../context/window/replay.js";
import { WindowWriter } from "../context/window-writer.js";
import type { Owner } from "../files/owner.js";
import { TurnlogError } from "../model/errors.js";
import type { Target } from "../model/message.js";
import { checkOptions, choice, count, type DryRunOption, type OptionsOf } from "../model/options.js";
import { type Draft, END_STATUSES } from "../model/records.js";
import type { Pin } from "../model/step.js";
import type { Summary } from "../model/summary.js";
import type { RewindOptions, Rewound } from "../operations/rewind.js";
import { workspaceScope } from "../operations/workspace-scope.js";
import { copied } from "../sessions/artifacts/append.js";
import { type ArtifactPage, type PageOptions, readPage } from "../sessions/artifacts/read.js";
import { EphemeralTranscript } from "../sessions/ephemeral.js";
import {
  type FactWriter,
  factsFrom,
  SESSION_CHANGES,
  type SessionChanges,
  writeFacts,
} from "../sessions/facts.js";
import { summarize } from "../sessions/summarize.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { BlobBatch } from "../storage/blobs.js";
import { elapsedMs, isQuiet, pace } from "../storage/pace.js";
import { Appends } from "./appends.js";
import { CallQueue } from "./call-queue.js";
import { type Appendable, type AppendOptions, customDraft, messageDrafts, refuseBlobs } from "./drafts.js";
import { Workspace } from "./workspace.js";

const CLOSE_OPTIONS = {
  /** How the work ended. `idle` unless given. */
  status: choice(END_STATUSES),
  exitCode: count(Number.MIN_SAFE_INTEGER),
};
export type CloseOptions = OptionsOf<typeof CLOSE_OPTIONS>;

const noFolder = () =>
  new TurnlogError(
    "bad_usage",
    'A session in a scope has no files unless it is opened with a "workdir" of its own.',
  );

/** A session that this process is the one writer of, until it closes it. Calls take effect in the order made. */
export class Session {
  readonly id: string;
  /** The project's files. Checkpoints made through it are this session's, and its undo takes back no others. */
  readonly workspace: Workspace;
  readonly #context: StoreContext;
  readonly #transcript: TranscriptWriter | EphemeralTranscript;
  readonly #settings: Settings;
  /** A session in a scope may have none. */
  readonly #workdir: string | undefined;
  readonly #appends: Appends;
  /** An ephemeral session's blobs, which are never committed. */
  readonly #memory: BlobBatch | undefined;
  readonly #windowWriter: WindowWriter;
  readonly #compactor: Compactor;
  #automatic: Partial<AutoCompactOptions>;
  readonly #queue = new CallQueue();
  readonly #lent: boolean;
  readonly #dryRun: boolean;
  #closing: Promise<void> | undefined;
  #appended = false;
  /** Until the host shows that its model can read artifacts, or has been warned that it cannot. */
  #mayLackTool = true;

  /** @internal With `lent`, it is open for one call of the store's, and no other call may use it. With `dryRun`, `transcript` is a copy in memory. */
  constructor(
    store: StoreContext,
    transcript: TranscriptWriter | EphemeralTranscript,
    settings: Settings,
    workdir: string | undefined,
    { lent = false, dryRun = false } = {},
  ) {
    const context = store.within(transcript.fold.state.scope);
    this.id = transcript.id;
    this.#lent = lent;
    this.#dryRun = dryRun;
    this.#context = context;
    this.#transcript = transcript;
    this.#settings = settings;
    this.#workdir = workdir;
    const saved = transcript instanceof TranscriptWriter;
    this.#memory = saved ? undefined : new BlobBatch(context.home);
    this.#windowWriter = new WindowWriter(context.home, transcript, settings, this.#memory);
    const folder = workdir ?? context.cwd;
    const inWorkspace = (saved || dryRun) && workdir !== undefined;
    this.#compactor = new Compactor(
      { context, settings, workdir: folder, id: this.id, inWorkspace, dryRun },
      (work) => this.withWindow(work),
    );
    this.#automatic = { budget: settings.compaction.budget };
    this.workspace = new Workspace(context, folder, async () => {
      if (workdir === undefined) throw noFolder();
      if (dryRun)
        throw new TurnlogError("bad_usage", 'A session that was opened with "dryRun" has no workspace.');
      await this.#queue.drained;
      return this.#asOwner();
    });
    const project = workdir === undefined ? undefined : { root: this.workspace.root, workdir };
    const windowWriter = this.#windowWriter;
    const memory = this.#memory;
    this.#appends = new Appends({
      context,
      transcript,
      windowWriter,
      settings: dryRun ? { ...settings, usagePersist: false } : settings,
      memory,
      project,
    });
    if (!dryRun) context.sessions.set(this.id, this);
  }

  get name(): string | null {
    return this.#transcript.fold.state.name ?? null;
  }

  /** @internal This session or, for a dry run, a copy of it in memory, which need not be closed. */
  async orCopy({ dryRun }: DryRunOption): Promise<Session> {
    if (!dryRun) return this;
    return this.#queued(() => {
      const copy = EphemeralTranscript.copying(
        this.id,
        this.#context.home.now,
        this.#windowWriter.source.forwards(),
      );
      return new Session(this.#context, copy, this.#settings, this.#workdir, { dryRun });
    });
  }

  /** @internal */
  get isOpen(): boolean {
    return !this.#closing && !this.#lent;
  }

  /** Appends a message, a whole response or a list of them. When it resolves they are safe; `seq` is the last one's. */
  append<Given, From extends Dialect = "turnlog">(
    message: Appendable<Given, From>,
    options: AppendOptions<From> = {},
  ): Promise<{ seq: number }> {
    return this.appendDrafts(() => messageDrafts(message, options));
  }

  /** Keeps data of your own in the transcript. It is forked and exported with the rest, and never sent to a model. */
  appendCustom(kind: string, data: unknown): Promise<{ seq: number }> {
    return this.appendDrafts(() => [customDraft(kind, data)]);
  }

  /** The conversation as it stands, oldest first: rewinds and amendments applied, and long output whole. */
  messages(options: MessageListOptions = {}): Promise<StoredMessage[]> {
    return this.#queued(() => listMessages(this.#windowWriter.source, options));
  }

  /** The custom records that no rewind has passed over, oldest first. */
  custom(kind?: string): Promise<CustomRecord[]> {
    return this.#queued(() => listCustom(this.#windowWriter.source, kind));
  }

  /** Puts `message` in place of a message and all after it, in one write. It keeps the id and metadata unless given others. */
  edit<Given, From extends Dialect = "turnlog">(
    id: MessageId,
    message: Appendable<Given, From>,
    options: AppendOptions<From> = {},
  ): Promise<{ seq: number }> {
    return this.appendDrafts(
      () => messageDrafts(message, options),
      (drafts, source) => planEdit(source, id, drafts),
    );
  }

  /** Takes out the reply in a message's turn, by default the last, and all after it, so that the model answers again. */
  async regenerate(id?: MessageId): Promise<void> {
    await this.#queued(async () => {
      const rewinds = planRegenerate(this.#windowWriter.source, id);
      if (rewinds.length > 0) await this.#appends.durably(() => this.#windowWriter.record(rewinds));
    });
  }

  /** Changes its title, profile or metadata. Only a change writes anything. */
  async update(changes: SessionChanges): Promise<void> {
    checkOptions("update", SESSION_CHANGES, changes);
    return this.withFacts((writer) => writeFacts(writer, factsFrom(changes, writer.state)));
  }

  /** @internal */
  withFacts<T>(work: (writer: FactWriter) => T | Promise<T>): Promise<T> {
    return this.#queued(() =>
      work({ state: this.#transcript.fold.state, append: (drafts) => this.#windowWriter.record(drafts) }),
    );
  }

  /** @internal `place` runs once the earlier calls have ended, and gives the drafts to write in view of the history by then. */
  async appendDrafts(
    read: () => Draft[],
    place?: (drafts: Draft[], source: RecordSource) => Draft[],
  ): Promise<{ seq: number }> {
    const calledAt = elapsedMs();
    const atOnce = this.#queue.isIdle && !this.#transcript.fold.state.group && isQuiet();
    // What is not written at once is copied, so that the caller may go on to change it without waiting.
    const given = atOnce ? read() : copied(read());
    if (this.#context.scope !== undefined) refuseBlobs(given);
    if (!this.#settings.usage) for (const draft of given) draft.usage = undefined;
    const { budget } = this.#automatic;
    let due = false;
    const appended = await this.#queued(async () => {
      if (!atOnce && given.length > 0) await this.#appends.prepare();
      const drafts = place?.(given, this.#windowWriter.source) ?? given;
      const last = drafts.length > 0 ? (await this.#appends.append(drafts, calledAt)).at(-1) : undefined;
      this.#appended ||= last !== undefined;
      due = budget !== undefined && this.#windowWriter.isOver(budget);
      return { seq: last?.seq ?? this.#windowWriter.revision };
    });
    if (due && budget !== undefined) await this.#compactor.automatically({ ...this.#automatic, budget });
    return appended;
  }

  /** The history as a provider's request, and an account of how it was made. It writes nothing. */
  project<T extends Target>(options: ProjectOptions<T>): Promise<Projection<Requests[T]>> {
    return this.projectFor(async () => (await import("../context/request.js")).rendererFor(options), options);
  }

  /** @internal */
  projectFor<Request>(
    target: () => Renderer<Request> | Promise<Renderer<Request>>,
    options: Omit<ProjectOptions, "to">,
  ): Promise<Projection<Request>> {
    return this.#queued(async () => {
      const { projectFrom } = await import("../context/request.js");
      if (this.#mayLackTool && this.#appended && this.#settings.lid) this.#warnOfMissingTool();
      return projectFrom(this.#windowWriter.requested(), this.#settings, await target(), options);
    });
  }

  /** Records the system prompt and the tools, which each request then holds. Only a change writes anything. */
  async configure(options: SetupOptions): Promise<void> {
    checkOptions("configure", SETUP_OPTIONS, options);
    return this.#queued(() => this.#appends.durably(() => this.#windowWriter.configure(options)));
  }

  /** Keeps a text in every request, word for word, until it is unpinned. */
  pin(text: string): Promise<Pin> {
    return this.#queued(() => this.#windowWriter.pin(text));
  }

  unpin(id: number): Promise<Pin> {
    return this.#queued(() => this.#windowWriter.unpin(id));
  }

  /** Takes the last user turns out of the history. They stay in the transcript, and no file is touched. */
  drop(turns = 1): Promise<Dropped> {
    return this.#queued(() => this.#windowWriter.drop(turns));
  }

  /** Takes back the files and the messages of the last turns. If the files are refused, the messages stay too. */
  rewind(options: RewindOptions = {}): Promise<Rewound> {
    return this.#queued(async () => {
      const scope = {
        ...workspaceScope(this.#context, this.#workdir ?? this.#context.cwd),
        owner: this.#asOwner(),
      };
      return (await import("../operations/rewind.js")).rewindOpen(
        scope,
        this.#dryRun ? { ...options, dryRun: true } : options,
        (record) => this.#windowWriter.record([record]),
      );
    });
  }

  /** Brings the last drop's turns back. If there are messages since, `force` sets those aside. */
  async undrop(options: UndropOptions = {}): Promise<Dropped> {
    checkOptions("undrop", UNDROP_OPTIONS, options);
    if (options.dryRun) return this.orCopy(options).then((copy) => copy.undrop({ force: options.force }));
    return this.#queued(() => this.#windowWriter.undrop(options.force));
  }

  /** Puts a handoff in place of the history. The session can be used while a summariser is at work. A dry run calls none. */
  async compact(options: CompactOptions = {}): Promise<Compaction> {
    checkOptions("compact", COMPACT_OPTIONS, options);
    if (options.dryRun) return this.orCopy(options).then((copy) => copy.compact());
    return this.#compactor.compact(options);
  }

  /** Takes back the newest compaction that stands, and gives its `seq`. */
  uncompact(): Promise<{ seq: number }> {
    return this.#queued(() => this.#windowWriter.uncompact());
  }

  /** From now on, an append that takes the estimate over `budget` tokens compacts before it resolves. */
  autoCompact(options: AutoCompactOptions): void {
    checkOptions("autoCompact", AUTO_COMPACT_OPTIONS, options);
    this.#automatic = options;
  }

  /** @internal */
  withWindow<T>(work: (windowWriter: WindowWriter) => T | Promise<T>): Promise<T> {
    return this.#queued(() => work(this.#windowWriter));
  }

  summary(): Summary {
    const file = this.#transcript instanceof TranscriptWriter ? this.#transcript.file : undefined;
    const summary = summarize(
      file ?? { id: this.id, format: this.#settings.format, path: null },
      this.#transcript.fold,
    );
    return {
      ...summary,
      resume: this.#context.resumeCommand(summary, false, this.#context),
      status: this.#closing ? summary.status : "running",
    };
  }

  /** A page of an artifact, or of whatever an id in a stub, a digest or a handoff stands for. */
  readArtifact(id: string, options?: Omit<PageOptions, "mask">): Promise<ArtifactPage> {
    return this.#queued(async () => {
      const { fetchText } = await import("../context/recall.js");
      const held = this.#memory?.startingWith(id)?.toString();
      const { home, scope } = this.#context;
      return readPage(
        id,
        held ?? fetchText(home, this.#windowWriter.source, id, scope !== undefined),
        options,
      );
    });
  }

  /** The tools with which a model recalls this session, as settings and `options` grant them now. */
  tools(options: ToolOptions = {}): Toolset {
    checkOptions("tools", TOOL_OPTIONS, options);
    const tools = sessionTools(this, this.#context.home, this.#settings, options);
    if (tools.names.includes("read_artifact")) this.#mayLackTool = false;
    return tools;
  }

  /** Waits for the appends under way, records how the session ended, and lets others write it. */
  async close(options: CloseOptions = {}): Promise<void> {
    checkOptions("close", CLOSE_OPTIONS, options);
    const { status, exitCode } = options;
    this.#compactor.abort();
    this.#closing ??= this.#queued(async () => {
      try {
        if (!isQuiet()) await pace();
        // A writer that only looked leaves the transcript as it was.
        if (this.#appended || status)
          await this.#appends.durably(() =>
            this.#transcript.append([{ type: "status", status: status ?? "idle", exitCode }]),
          );
      } finally {
        if (!this.#dryRun) this.#context.sessions.delete(this.id);
        if (this.#transcript instanceof TranscriptWriter) this.#transcript.close();
      }
    });
    return this.#closing;
  }

  /** Closes it at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #queued<T>(work: () => T | Promise<T>): Promise<T> {
    if (!this.#closing) return this.#queue.run(work);
    const message = `Session ${this.name ?? this.id} has been closed. Open it again.`;
    return Promise.reject(new TurnlogError("closed", message));
  }

  #warnOfMissingTool(): void {
    const warning = missingToolWarning(this.#windowWriter.window);
    if (warning) this.#context.warnOnce(warning);
    this.#mayLackTool = !warning;
  }

  #asOwner(): Owner {
    const transcript = this.#transcript;
    const ephemeral = this.#memory !== undefined;
    return { id: this.id, state: transcript.fold.state, backwards: () => transcript.backwards(), ephemeral };
  }
}
