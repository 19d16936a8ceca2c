import { resolve } from "node:path";
import type { CheckpointInfo } from "../checkpoints/describe.js";
import type { Author } from "../checkpoints/entries.js";
import type { Request } from "../checkpoints/history.js";
import type { Site } from "../checkpoints/ledger.js";
import type { Reversal } from "../checkpoints/reverse.js";
import type { CheckpointList } from "../checkpoints/review.js";
import { checkCount, explaining, TurnlogError } from "../model/errors.js";
import { AGENTS } from "../model/records.js";
import { loadFold } from "../sessions/fold.js";
import type { SessionState } from "../sessions/state.js";
import { findTranscript, requireTranscript } from "../sessions/transcript.js";
import { idAt, registerWorkspace, registryFor } from "../workspaces/registry.js";
import type { Context } from "./context.js";
import { findSession } from "./listing.js";

export interface WriteOptions {
  /** The session that the checkpoint belongs to. A session's own workspace knows it. */
  session?: string;
  /** The tool that writes, and its call, for the list. */
  tool?: string;
  callId?: string;
}

export interface CaptureOptions extends WriteOptions {
  /** The files that will be written, if they are known; an empty list says none. Without it, the workspace is scanned. */
  files?: string[];
}

export interface ReverseOptions {
  /** Stay within this session and its descendants. A session's own workspace does by default. */
  session?: string;
  /** Look at every session's checkpoints. A restore that spans several needs it. */
  allSessions?: boolean;
  dryRun?: boolean;
  /** Overwrite conflicts and take back unconfirmed checkpoints. What is overwritten is saved, and redo brings it back. */
  force?: boolean;
  /** Leave unconfirmed checkpoints standing, and take back the others. */
  keepUnconfirmed?: boolean;
}

/** No workspace has this id, so its ledger is empty. */
const UNREGISTERED = "none";

type Owner = { id: string; state: Pick<SessionState, "parentId" | "turn"> };

/** A project's files, and the checkpoints of what agents did to them. */
export class Workspace {
  readonly root: string;
  readonly #context: Context;
  readonly #workdir: string;
  readonly #owner: (() => Promise<Owner>) | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(context: Context, workdir: string, owner?: () => Promise<Owner>) {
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
    return this.#inTurn(async () => {
      if (!bytes || typeof path !== "string" || /^$|\0|\/$/.test(path)) {
        throw new TurnlogError("bad_usage", "A write takes the path of a file, and text or bytes.");
      }
      const author = await this.#author(options, "write-file");
      const { writeFile } = await import("../checkpoints/write.js");
      const written = await writeFile(await this.#site(true), resolve(this.#workdir, path), bytes, author);
      return { checkpoint: written?.id ?? null };
    });
  }

  /** Runs `work`, such as a shell command, and checkpoints what changed meanwhile, even if it throws. */
  async capture<T>(work: () => T | Promise<T>, options: CaptureOptions = {}): Promise<T> {
    const finish = await this.#inTurn(async () => {
      const author = await this.#author(options, "capture");
      const { openCapture } = await import("../checkpoints/around.js");
      return openCapture(
        await this.#site(true),
        author,
        options.files?.map((file) => resolve(this.#workdir, file)),
      );
    });
    try {
      return await work();
    } finally {
      await this.#inTurn(finish);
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
  recover(): Promise<boolean> {
    return explaining(async () => {
      const site = await this.#site(false);
      return site.id !== UNREGISTERED && (await import("../checkpoints/journal.js")).recoverNow(site);
    });
  }

  checkpoints(
    options: Pick<ReverseOptions, "session" | "allSessions"> & { limit?: number } = {},
  ): Promise<CheckpointList> {
    return explaining(async () => {
      checkCount("limit", options.limit, 0);
      const { listCheckpoints } = await import("../checkpoints/review.js");
      return listCheckpoints(await this.#site(false), {
        session: await this.#scope(options),
        limit: options.limit ?? 100,
      });
    });
  }

  /** What a checkpoint changed, as a patch for `git apply`. With `current`, from before it to now. */
  diff(
    id: number,
    options: { current?: boolean } = {},
  ): Promise<{ checkpoint: CheckpointInfo; patch: Uint8Array }> {
    return explaining(async () =>
      (await import("../checkpoints/review.js")).diffCheckpoint(await this.#site(false), id, options.current),
    );
  }

  /** Changes take effect in the order that they were asked for. The caller hears of a failure; the next change does not. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(() => explaining(work));
    this.#queue = result.catch(() => {});
    return result;
  }

  #reverse(request: Request, options: ReverseOptions): Promise<Reversal> {
    return this.#inTurn(async () => {
      if ("id" in request) checkCount("A checkpoint's number", request.id ?? -1, 0);
      const { reverse } = await import("../checkpoints/reverse.js");
      const [site, session] = [await this.#site(false), await this.#scope(options)];
      const { keepUnconfirmed, force, dryRun } = options;
      const reversal = await reverse(
        site,
        { ...request, session, keepUnconfirmed },
        { force, dryRun: dryRun || site.id === UNREGISTERED },
      );
      if (reversal.outcome === "conflict") {
        const what = reversal.conflicts.map(({ path, reason }) => `${path}: ${reason}`).join("; ");
        throw new TurnlogError("conflict", `No file was changed, because of a conflict. ${what}.`, {
          details: reversal,
        });
      }
      if (reversal.outcome !== "unconfirmed") return reversal;
      const message =
        "No file was changed. A tool never reported its end, so its checkpoint may hold hand edits.";
      throw new TurnlogError("needs_confirmation", message, { details: reversal });
    });
  }

  /** Looking at a folder that has no checkpoints does not make it a workspace. */
  async #site(register: boolean): Promise<Site> {
    const { home, places } = this.#context;
    const id = register
      ? await registerWorkspace(home, this.root)
      : idAt(await registryFor(home, this.root), this.root);
    return { home, id: id ?? UNREGISTERED, root: this.root, userHome: places.userHome };
  }

  async #scope({ session, allSessions }: ReverseOptions): Promise<string | undefined> {
    if (session === undefined) return allSessions ? undefined : (await this.#owner?.())?.id;
    try {
      return (await findSession(this.#context, session)).id;
    } catch (error) {
      if (!(error instanceof TurnlogError) || error.code !== "not_found") throw error;
      // Checkpoints come before their session's first import, and outlive its deletion.
      const { sessionWithCheckpoints } = await import("../checkpoints/review.js");
      const id = await sessionWithCheckpoints(await this.#site(false), session, AGENTS);
      if (id === undefined) throw error;
      return id;
    }
  }

  /** A ledger is shown as it is stored, so a prompt's secrets stay out of it. */
  async #masked(prompt: string | undefined): Promise<string | undefined> {
    if (!prompt) return undefined;
    const { maskTitle } = await import("../redaction/mask.js");
    return maskTitle(prompt, await this.#context.secretFinder());
  }

  /** A subagent's write belongs to the turn that its root session is in. */
  async #author(options: WriteOptions, usualTool: string): Promise<Author> {
    const { home } = this.#context;
    const stored = (id: string): Owner => ({ id, state: loadFold(home, requireTranscript(home, id)).state });
    let owner =
      options.session === undefined
        ? await this.#owner?.()
        : stored((await findSession(this.#context, options.session)).id);
    const sessions: string[] = [];
    while (owner) {
      const { parentId } = owner.state;
      sessions.unshift(owner.id);
      if (!parentId || sessions.includes(parentId) || !findTranscript(home, parentId)) break;
      owner = stored(parentId);
    }
    const turn = owner && `${owner.id}:${owner.state.turn?.seq ?? 0}`;
    return {
      sessions,
      turn,
      prompt: await this.#masked(owner?.state.turn?.prompt),
      tool: options.tool ?? usualTool,
      callId: options.callId,
    };
  }
}
