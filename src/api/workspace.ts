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
  REVERSE_OPTIONS,
  type ReverseOptions,
  UNDO_OPTIONS,
  type UndoOptions,
  WRITE_OPTIONS,
  type WriteOptions,
} from "../files/options.js";
import type { Owner } from "../files/owner.js";
import type { WorkspaceScope } from "../files/scope.js";
import type { ReversalRequest } from "../files/undo/select.js";
import type { Reversal } from "../files/undo/undo.js";
import { explaining, TurnlogError } from "../model/errors.js";
import type { DryRunOption, NumberRange, OptionsOf } from "../model/options.js";
import { checkOptions, DRY_RUN_ONLY } from "../model/options.js";
import type { Blame, BlameOptions } from "../operations/review/blame.js";
import type { Changes } from "../operations/review/changes.js";
import { workspaceScope } from "../operations/workspace-scope.js";
import { finderIfMasking } from "../workspaces/environment.js";
import { CallQueue } from "./call-queue.js";

/** A project's files, and the checkpoints of what agents did to them. */
export class Workspace {
  readonly root: string;
  readonly #context: StoreContext;
  readonly #workdir: string;
  readonly #owner: (() => Promise<Owner>) | undefined;
  /** Changes take effect in the order that they were asked for. */
  readonly #queue = new CallQueue();

  /** @internal */
  constructor(context: StoreContext, workdir: string, owner?: () => Promise<Owner>) {
    this.root = context.rootOf(workdir);
    this.#context = context;
    this.#workdir = workdir;
    this.#owner = owner;
  }

  /** Writes a file under a checkpoint, and gives its number; null if the file was that already. */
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
      const { authorFor, checkoutOf: siteOf } = await import("../files/scope.js");
      const scope = await this.#scope();
      const author = await authorFor(scope, options, "write-file");
      const { writeFile } = await import("../files/write.js");
      const written = await writeFile(
        await siteOf(scope, { register: !options.dryRun }),
        resolve(this.#workdir, path),
        bytes,
        author,
        options,
      );
      return { checkpoint: written?.id ?? null };
    });
  }

  /** Runs `work`, such as a shell command, and checkpoints what changed meanwhile, even if it throws. */
  async capture<T>(work: () => T | Promise<T>, options: CaptureOptions = {}): Promise<T> {
    checkOptions("capture", CAPTURE_OPTIONS, options);
    const finish = await this.#queue.run(async () => {
      const { authorFor, checkoutOf: siteOf } = await import("../files/scope.js");
      const scope = await this.#scope();
      const author = await authorFor(scope, options, "capture");
      const { openCapture } = await import("../files/capture.js");
      return openCapture(
        await siteOf(scope, { register: true }),
        author,
        options.files?.map((file) => resolve(this.#workdir, file)),
      );
    });
    try {
      return await work();
    } finally {
      await this.#queue.run(finish);
    }
  }

  /** Takes back the newest write that still stands or, with `turn`, all of its turn. */
  undo(options: UndoOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "undo", turn: options.turn }, options);
  }

  /** Takes back the newest undo, unless there has been a write since. */
  redo(options: ReverseOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "redo" }, options);
  }

  /** Takes back one checkpoint. */
  revert(id: number, options: ReverseOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "revert", id }, options);
  }

  /** Takes back a checkpoint and every write after it. */
  restore(id: number, options: ReverseOptions = {}): Promise<Reversal> {
    return this.#reverse({ action: "restore", id, allSessions: options.allSessions }, options);
  }

  /** Rolls back a write or an undo that was interrupted, as the next one would. Gives whether there was one. */
  recover(options: DryRunOption = {}): Promise<boolean> {
    return explaining(async () => {
      checkOptions("recover", DRY_RUN_ONLY, options);
      const { checkoutOf: siteOf, UNREGISTERED } = await import("../files/scope.js");
      const checkout = await siteOf(await this.#scope());
      return (
        checkout.id !== UNREGISTERED && (await import("../files/journal.js")).recoverNow(checkout, options)
      );
    });
  }

  checkpoints(options: CheckpointListOptions = {}): Promise<CheckpointList> {
    return explaining(async () => {
      checkOptions("checkpoints", CHECKPOINT_LIST_OPTIONS, options);
      const { limit = 100, since } = options;
      const { ledgerPaths, sessionInScope, checkoutOf: siteOf } = await import("../files/scope.js");
      const scope = await this.#scope();
      const { listCheckpoints } = await import("../files/checkpoints.js");
      const session = await sessionInScope(scope, options);
      const paths = ledgerPaths(scope, options.paths);
      return listCheckpoints(await siteOf(scope), { session, paths, since, limit });
    });
  }

  /** One checkpoint, with the lines of every file counted. */
  checkpoint(id: number): Promise<CheckpointInfo> {
    return explaining(async () =>
      (await import("../files/checkpoints.js")).showCheckpoint(await this.#checkout(), id),
    );
  }

  /** What a checkpoint changed, as a patch for `git apply`. With `current`, from before it to now. */
  async diff(
    id: number,
    options: OptionsOf<typeof DIFF_OPTIONS> = {},
  ): Promise<{ checkpoint: CheckpointInfo; patch: Uint8Array }> {
    checkOptions("diff", DIFF_OPTIONS, options);
    return explaining(async () =>
      (await import("../files/checkpoints.js")).diffCheckpoint(
        await this.#checkout(),
        id,
        options.current,
        await finderIfMasking(this.#context, options, this.root),
      ),
    );
  }

  /** The net patch of some checkpoints, without what was edited between them. */
  async diffRange(range: NumberRange, options: OptionsOf<typeof DIFF_RANGE_OPTIONS> = {}): Promise<Changes> {
    checkOptions("diffRange", DIFF_RANGE_OPTIONS, options);
    return explaining(async () =>
      (await import("../operations/review/changes.js")).changesInRange(await this.#checkout(), range, {
        stat: options.stat,
        find: await finderIfMasking(this.#context, options, this.root),
      }),
    );
  }

  /** Who wrote each line of a file, as it is now. */
  blame(path: string, options: BlameOptions = {}): Promise<Blame> {
    return explaining(async () =>
      (await import("../operations/review/blame.js")).blame(await this.#scope(), path, options),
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

  async #checkout() {
    return (await import("../files/scope.js")).checkoutOf(await this.#scope());
  }
}
