import { resolve } from "node:path";
import type { StoreContext } from "../catalog/store-context.js";
import type { CheckpointInfo } from "../checkpoints/describe.js";
import type {
  CaptureOptions,
  CheckpointListOptions,
  ReverseOptions,
  WriteOptions,
} from "../checkpoints/options.js";
import type { Owner } from "../checkpoints/owner.js";
import type { Reversal } from "../checkpoints/reverse.js";
import type { CheckpointList } from "../checkpoints/review.js";
import type { WorkspaceScope } from "../checkpoints/scope.js";
import type { ReversalRequest } from "../checkpoints/select.js";
import { checkCount, checkDate, explaining, TurnlogError } from "../model/errors.js";
import { finderIfMasking, type MaskOptions } from "../redaction/masker.js";
import type { Blame, BlameOptions } from "../review/blame.js";
import type { Changes } from "../review/changes.js";
import type { Range } from "../review/range.js";
import type { DryRunOption } from "../sessions/preview.js";
import { CallQueue } from "./call-queue.js";
import { workspaceScope } from "./workspace-scope.js";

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
    options: WriteOptions & DryRunOption = {},
  ): Promise<{ checkpoint: number | null }> {
    const bytes = typeof data === "string" || data instanceof Uint8Array ? Buffer.from(data) : undefined;
    return this.#queue.run(async () => {
      if (!bytes || typeof path !== "string" || /^$|\0|\/$/.test(path)) {
        throw new TurnlogError("bad_usage", "A write takes the path of a file, and text or bytes.");
      }
      const [{ authorFor, siteOf }, scope] = [await import("../checkpoints/scope.js"), await this.#scope()];
      const author = await authorFor(scope, options, "write-file");
      const { writeFile } = await import("../checkpoints/write.js");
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
    const finish = await this.#queue.run(async () => {
      const [{ authorFor, siteOf }, scope] = [await import("../checkpoints/scope.js"), await this.#scope()];
      const author = await authorFor(scope, options, "capture");
      const { openCapture } = await import("../checkpoints/around.js");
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
  undo(options: ReverseOptions & { turn?: boolean } = {}): Promise<Reversal> {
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
      const { siteOf, UNREGISTERED } = await import("../checkpoints/scope.js");
      const site = await siteOf(await this.#scope());
      return (
        site.id !== UNREGISTERED && (await import("../checkpoints/journal.js")).recoverNow(site, options)
      );
    });
  }

  checkpoints(options: CheckpointListOptions = {}): Promise<CheckpointList> {
    return explaining(async () => {
      const { limit = 100, since } = options;
      checkCount("limit", limit, 0);
      checkDate("since", since);
      const [{ ledgerPaths, sessionInScope, siteOf }, scope] = [
        await import("../checkpoints/scope.js"),
        await this.#scope(),
      ];
      const { listCheckpoints } = await import("../checkpoints/review.js");
      const [session, paths] = [await sessionInScope(scope, options), ledgerPaths(scope, options.paths)];
      return listCheckpoints(await siteOf(scope), { session, paths, since, limit });
    });
  }

  /** One checkpoint, with the lines of every file counted. */
  checkpoint(id: number): Promise<CheckpointInfo> {
    return explaining(async () =>
      (await import("../checkpoints/review.js")).showCheckpoint(await this.#site(), id),
    );
  }

  /** What a checkpoint changed, as a patch for `git apply`. With `current`, from before it to now. */
  diff(
    id: number,
    options: { current?: boolean } & MaskOptions = {},
  ): Promise<{ checkpoint: CheckpointInfo; patch: Uint8Array }> {
    return explaining(async () =>
      (await import("../checkpoints/review.js")).diffCheckpoint(
        await this.#site(),
        id,
        options.current,
        await finderIfMasking(this.#context, options, this.root),
      ),
    );
  }

  /** The net patch of some checkpoints, without what was edited between them. */
  diffRange(range: Range, options: { stat?: boolean } & MaskOptions = {}): Promise<Changes> {
    return explaining(async () =>
      (await import("../review/changes.js")).changesInRange(await this.#site(), range, {
        stat: options.stat,
        find: await finderIfMasking(this.#context, options, this.root),
      }),
    );
  }

  /** Who wrote each line of a file, as it is now. */
  blame(path: string, options: BlameOptions = {}): Promise<Blame> {
    return explaining(async () =>
      (await import("../review/blame.js")).blame(await this.#scope(), path, options),
    );
  }

  #reverse(request: ReversalRequest, options: ReverseOptions): Promise<Reversal> {
    return this.#queue.run(async () =>
      (await import("../checkpoints/take-back.js")).takeBack(await this.#scope(), request, options),
    );
  }

  async #scope(): Promise<WorkspaceScope> {
    this.#context.checkOpen();
    return { ...workspaceScope(this.#context, this.#workdir, await this.#owner?.()), root: this.root };
  }

  async #site() {
    return (await import("../checkpoints/scope.js")).siteOf(await this.#scope());
  }
}
