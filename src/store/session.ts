import { copyArtifact } from "../artifacts/copies.js";
import { type Offloader, offload } from "../artifacts/offload.js";
import { type ArtifactPage, artifactBytes, type PageOptions, readPage } from "../artifacts/read.js";
import type { Settings } from "../config/settings.js";
import { type Dialect, readMessages } from "../context/dialects/dialects.js";
import { explaining, TurnlogError } from "../model/errors.js";
import { type Draft, END_STATUSES, type EndStatus, type SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import type { EphemeralTranscript } from "../sessions/ephemeral.js";
import { summarize } from "../sessions/summarize.js";
import { ToolNames } from "../sessions/tool-names.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { BlobBatch, keepingBlobs } from "../storage/blobs.js";
import { recordFacts } from "../storage/store-log.js";
import type { Context } from "./context.js";
import { Workspace } from "./workspace.js";

export interface AppendOptions {
  /** The shape of what is appended. `turnlog` unless given. */
  from?: Dialect;
}

export interface CloseOptions {
  /** How the work ended. `idle` unless given. */
  status?: EndStatus;
  exitCode?: number;
}

/** A session that this process is the one writer of, until it closes it. Calls take effect in the order made. */
export class Session {
  readonly id: string;
  readonly name: string | null;
  /** The project's files. Checkpoints made through it are this session's, and its undo takes back no others. */
  readonly workspace: Workspace;
  readonly #context: Context;
  readonly #transcript: TranscriptWriter | EphemeralTranscript;
  readonly #settings: Settings;
  readonly #workdir: string;
  readonly #tools: ToolNames;
  /** An ephemeral session's blobs, which are never committed. */
  readonly #memory: BlobBatch | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #appended = false;

  /** @internal */
  constructor(
    context: Context,
    transcript: TranscriptWriter | EphemeralTranscript,
    settings: Settings,
    workdir: string,
  ) {
    this.id = transcript.id;
    this.name = transcript.fold.state.name ?? null;
    this.#context = context;
    this.#transcript = transcript;
    this.#settings = settings;
    this.#workdir = workdir;
    this.#tools = new ToolNames(() => transcript.backwards());
    const saved = transcript instanceof TranscriptWriter;
    this.#memory = saved ? undefined : new BlobBatch(context.home);
    this.workspace = new Workspace(context, workdir, async () => {
      await this.#queue;
      const { state } = transcript.fold;
      return { id: this.id, state: saved ? state : { turn: state.turn && { ...state.turn, prompt: "" } } };
    });
    context.sessions.add(this);
  }

  /** Appends a message, a whole response or a list of them. When it resolves they are safe; `seq` is the last one's. */
  append(message: unknown, options: AppendOptions = {}): Promise<{ seq: number }> {
    return this.#inTurn(async () => {
      const drafts = readMessages(message, options.from ?? "turnlog");
      if (!this.#settings.usage) for (const draft of drafts) draft.usage = undefined;
      if (drafts.length > 0) await this.#write(drafts);
      return { seq: this.#transcript.fold.state.revision };
    });
  }

  summary(): Summary {
    const file = this.#transcript instanceof TranscriptWriter ? this.#transcript.file : undefined;
    const summary = summarize(
      file ?? { id: this.id, format: this.#settings.format, path: null },
      this.#transcript.fold,
    );
    return this.#closing ? summary : { ...summary, status: "running" };
  }

  /** A page of an artifact, as `store.readArtifact` gives it. This one also knows an ephemeral session's. */
  readArtifact(id: string, options?: PageOptions): Promise<ArtifactPage> {
    return this.#inTurn(() =>
      readPage(
        id,
        (this.#memory?.startingWith(id) ?? artifactBytes(this.#context.home, id)).toString(),
        options,
      ),
    );
  }

  /** Waits for the appends under way, records how the session ended, and lets others write it. */
  close(options: CloseOptions = {}): Promise<void> {
    const { status, exitCode } = options;
    if (status !== undefined && !END_STATUSES.includes(status)) {
      return Promise.reject(
        new TurnlogError("bad_usage", `"status" must be one of ${END_STATUSES.join(", ")}.`),
      );
    }
    this.#closing ??= this.#inTurn(() => {
      try {
        // A writer that only looked leaves the transcript as it was.
        if (this.#appended || status)
          this.#transcript.append([{ type: "status", status: status ?? "idle", exitCode }]);
      } finally {
        this.#context.sessions.delete(this);
        if (this.#transcript instanceof TranscriptWriter) this.#transcript.close();
      }
    });
    return this.#closing;
  }

  #inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.#closing)
      return Promise.reject(
        new TurnlogError("closed", `Session ${this.name ?? this.id} has been closed. Open it again.`),
      );
    const result = this.#queue.then(() => explaining(work));
    // The caller hears of a failure through `result`. The next call does not.
    this.#queue = result.catch(() => {});
    return result;
  }

  async #write(drafts: Draft[]): Promise<void> {
    const { home } = this.#context;
    const blobs = this.#memory ?? new BlobBatch(home);
    const offloader: Offloader = { settings: this.#settings, store: blobs.add, toolOf: this.#tools.of };
    if (!this.#memory) {
      offloader.copy = (blob, bytes) =>
        copyArtifact(home, { root: this.workspace.root, workdir: this.#workdir }, blob, bytes);
    }
    const stored = drafts.map((draft) => {
      this.#tools.note(draft);
      return offload(draft, offloader);
    });
    const records =
      this.#memory || !stored.some((draft) => draft.blobs)
        ? this.#transcript.append(stored)
        : await keepingBlobs(home, async () => {
            await blobs.commit();
            return this.#transcript.append(stored);
          });
    this.#appended = true;
    if (this.#memory && this.#settings.usagePersist) await this.#persistUsage(records);
  }

  async #persistUsage(records: SessionRecord[]): Promise<void> {
    const spender = { type: "usage", session: this.name ?? this.id, workdir: this.#workdir } as const;
    const facts = records.flatMap(({ usage }) => (usage ? [{ ...spender, usage }] : []));
    if (facts.length > 0) await recordFacts(this.#context.home, () => facts);
  }
}
