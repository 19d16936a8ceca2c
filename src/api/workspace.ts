import { resolve } from "node:path";
import type { StoreContext } from "../catalog/store-context.js";
import type { CheckpointList } from "../files/checkpoints.js";
import type { CheckpointInfo } from "../files/describe.js";
import {
  CAPTURE_OPTIONS,
  type CaptureOptions,
  CHECKPOINT_LIST_OPTIONS,
  type CheckpointListOptions,
  DIFF_OPTIONS,
  DIFF_RANGE_OPTIONS,
  FILE_AT_OPTIONS,
  type FileAtOptions,
  REVERSE_OPTIONS,
  type ReverseOptions,
  SOURCE_OPTIONS,
  type SourceOptions,
  UNDO_OPTIONS,
  type UndoOptions,
  WRITE_OPTIONS,
  type WriteOptions,
} from "../files/options.js";
import type { Owner } from "../files/owner.js";
import type { WorkspaceScope } from "../files/scope.js";
import type { ReversalRequest } from "../files/undo/select.js";
import type { Reversal } from "../files/undo/undo.js";
import { TurnlogError, withTurnlogErrors } from "../model/errors.js";
import {
  checkOptions,
  DRY_RUN_ONLY,
  type DryRunOption,
  type NumberRange,
  type OptionsOf,
} from "../model/options.js";
import type { Commits, CommitsOptions } from "../operations/commits/commits.js";
import type { WrittenNotes } from "../operations/commits/write-notes.js";
import type { Blame, BlameOptions } from "../operations/review/blame.js";
import type { Changes } from "../operations/review/changes.js";
import { workspaceScope } from "../operations/workspace-scope.js";
import { finderIfMasking } from "../workspaces/environment.js";
import { CallQueue } from "./call-queue.js";

/** A project's files, and the checkpoints that record agents' changes to them. */
export class Workspace {
  readonly root: string;
  readonly #context: StoreContext;
  readonly #workdir: string;
  readonly #owner: (() => Promise<Owner>) | undefined;
  /** Makes changes take effect in the order that they were requested. */
  readonly #queue = new CallQueue();

  /** @internal */
  constructor(context: StoreContext, workdir: string, owner?: () => Promise<Owner>) {
    this.root = context.rootOf(workdir);
    this.#context = context;
    this.#workdir = workdir;
    this.#owner = owner;
  }

  /** Writes a file under a checkpoint. Returns the checkpoint's number, or null if nothing changed. */
  writeFile(
    path: string,
    data: string | Uint8Array,
    options: WriteOptions = {},
  ): Promise<{ checkpoint: number | null }> {
    const bytes = typeof data === "string" || data instanceof Uint8Array ? Buffer.from(data) : undefined;
    return this.#queue.run(async () => {
      checkOptions("writeFile", WRITE_OPTIONS, options);
      if (!bytes || typeof path !== "string" || /^$|\0|\/$/.test(path)) {
        throw new TurnlogError("bad_usage", "A write takes the path of a file, and text or bytes.");
      }
      const { authorFor, checkoutOf } = await import("../files/scope.js");
      const scope = await this.#scope();
      const author = await authorFor(scope, options, "write-file");
      const { writeFile } = await import("../files/write.js");
      const checkout = await checkoutOf(scope, { register: !options.dryRun });
      const written = await writeFile(checkout, resolve(this.#workdir, path), bytes, author, options);
      return { checkpoint: written?.id ?? null };
    });
  }

  /** Runs `work`, such as a shell command, and checkpoints the files changed meanwhile, even if it throws. */
  async capture<T>(work: () => T | Promise<T>, options: CaptureOptions = {}): Promise<T> {
    checkOptions("capture", CAPTURE_OPTIONS, options);
    if (typeof work !== "function") throw new TurnlogError("bad_usage", "capture() takes a function to run.");
    const finish = await this.#queue.run(async () => {
      const { authorFor, checkoutOf } = await import("../files/scope.js");
      const scope = await this.#scope();
      const author = await authorFor(scope, options, "capture");
      const { openCapture } = await import("../files/capture.js");
      const checkout = await checkoutOf(scope, { register: true });
      const files = options.files?.map((file) => resolve(this.#workdir, file));
      return openCapture(checkout, author, files);
    });
    try {
      return await work();
    } finally {
      await this.#queue.run(finish);
    }
  }

  /**
   * Reverts the newest write that is not yet undone. With `turn`, reverts every write of that write's turn.
   * With `turns`, reverts the writes of the turns with those numbers.
   */
  undo(options: UndoOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "undo", turn: options.turn, turns: options.turns }, options);
  }

  /** Reverts the newest undo, unless there has been a write since. */
  redo(options: ReverseOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "redo" }, options);
  }

  /** Reverts one checkpoint, or all the writes in a range or a list of ranges, and keeps all others. */
  revert(id: number | NumberRange | NumberRange[], options: ReverseOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "revert", id }, options);
  }

  /** Reverts a checkpoint and every write after it. */
  restore(id: number, options: ReverseOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "restore", id, allSessions: options.allSessions }, options);
  }

  /** Rolls back an interrupted write or undo, as the next write would. Returns whether there was one. */
  recover(options: DryRunOption = {}): Promise<boolean> {
    return withTurnlogErrors(async () => {
      checkOptions("recover", DRY_RUN_ONLY, options);
      const { checkoutOf, UNREGISTERED } = await import("../files/scope.js");
      const checkout = await checkoutOf(await this.#scope());
      return (
        checkout.id !== UNREGISTERED && (await import("../files/journal.js")).recoverNow(checkout, options)
      );
    });
  }

  checkpoints(options: CheckpointListOptions = {}): Promise<CheckpointList> {
    return withTurnlogErrors(async () => {
      checkOptions("checkpoints", CHECKPOINT_LIST_OPTIONS, options);
      const { limit = 100, since } = options;
      const { ledgerPaths, sessionInScope, sourceFor } = await import("../files/scope.js");
      const scope = await this.#scope();
      const { listCheckpoints } = await import("../files/checkpoints.js");
      const source = await sourceFor(scope, options);
      const session = source.session ?? (await sessionInScope(scope, options));
      const paths = ledgerPaths(scope, options.paths);
      return listCheckpoints(source, { session, paths, since, limit });
    });
  }

  /** Returns one checkpoint, with the added and removed lines of its text files counted. */
  checkpoint(id: number, options: SourceOptions = {}): Promise<CheckpointInfo> {
    return withTurnlogErrors(async () => {
      checkOptions("checkpoint", SOURCE_OPTIONS, options);
      return (await import("../files/checkpoints.js")).showCheckpoint(await this.#source(options), id);
    });
  }

  /** Returns a file's content just after checkpoint `id` or, with `before`, just before it. */
  fileAt(id: number, path: string, options: FileAtOptions = {}): Promise<Uint8Array> {
    return withTurnlogErrors(async () => {
      checkOptions("fileAt", FILE_AT_OPTIONS, options);
      const paths = (await import("../files/scope.js")).ledgerPaths(await this.#scope(), [path]) ?? [];
      const { fileAtCheckpoint } = await import("../files/checkpoints.js");
      return fileAtCheckpoint(await this.#source(options), id, paths, {
        before: options.before,
        find: await finderIfMasking(this.#context, options, this.root),
      });
    });
  }

  /**
   * Returns a checkpoint's patch for `git apply`. With `current`, the patch compares the files as they were
   * before the checkpoint with the files as they are now.
   */
  async diff(
    id: number,
    options: OptionsOf<typeof DIFF_OPTIONS> = {},
  ): Promise<{ checkpoint: CheckpointInfo; patch: Uint8Array }> {
    checkOptions("diff", DIFF_OPTIONS, options);
    return withTurnlogErrors(async () =>
      (await import("../files/checkpoints.js")).diffCheckpoint(
        await this.#source(options),
        id,
        options.current,
        await finderIfMasking(this.#context, options, this.root),
      ),
    );
  }

  /** Returns the net patch of a range of checkpoints, without the edits made between them. */
  async diffRange(range: NumberRange, options: OptionsOf<typeof DIFF_RANGE_OPTIONS> = {}): Promise<Changes> {
    checkOptions("diffRange", DIFF_RANGE_OPTIONS, options);
    return withTurnlogErrors(async () =>
      (await import("../operations/review/changes.js")).changesInRange(await this.#source(options), range, {
        stat: options.stat,
        find: await finderIfMasking(this.#context, options, this.root),
      }),
    );
  }

  /** Returns the author of each line of a file's current content. */
  blame(path: string, options: BlameOptions = {}): Promise<Blame> {
    return withTurnlogErrors(async () =>
      (await import("../operations/review/blame.js")).blame(
        this.#context,
        await this.#scope(),
        path,
        options,
      ),
    );
  }

  /** Returns the sessions, prompts and cost behind a commit, a range `A..B`, or the branch's own commits. */
  commits(revisions?: string, options: CommitsOptions = {}): Promise<Commits> {
    return withTurnlogErrors(async () =>
      (await import("../operations/commits/commits.js")).commits(
        this.#context,
        this.root,
        revisions,
        options,
      ),
    );
  }

  /** Adds a git note of agents' lines to commits that lack one in `refs/notes/ai`. Nothing is pushed. */
  writeNotes(revisions?: string, options: DryRunOption = {}): Promise<WrittenNotes> {
    return withTurnlogErrors(async () =>
      (await import("../operations/commits/write-notes.js")).writeNotes(
        this.#context,
        this.root,
        revisions,
        options,
      ),
    );
  }

  #reverse(request: ReversalRequest, options: ReverseOptions): Promise<Reversal> {
    return this.#queue.run(async () => {
      checkOptions(request.action, request.action === "undo" ? UNDO_OPTIONS : REVERSE_OPTIONS, options);
      return (await import("../files/undo/take-back.js")).takeBack(await this.#scope(), request, options);
    });
  }

  async #scope(): Promise<WorkspaceScope> {
    this.#context.checkOpen();
    return { ...workspaceScope(this.#context, this.#workdir, await this.#owner?.()), root: this.root };
  }

  async #source(options: SourceOptions) {
    return (await import("../files/scope.js")).sourceFor(await this.#scope(), options);
  }
}
