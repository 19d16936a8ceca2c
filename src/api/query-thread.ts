/** Runs a store's queries on a worker thread, so that neither work nor lock waits block the event loop. */
import { Worker } from "node:worker_threads";
import type { StoreContext } from "../catalog/store-context.js";
import { messageOf, TurnlogError } from "../model/errors.js";
import type { QueryRequest, Reply } from "./queries.js";

interface Waiting {
  name: QueryRequest["name"];
  resolve(answer: { value: unknown } | undefined): void;
  reject(error: unknown): void;
}

export class QueryThread {
  readonly #worker: Worker;
  readonly #waiting = new Map<number, Waiting>();
  readonly #answers = new Set<Promise<unknown>>();
  readonly #exited: Promise<void>;
  #asked = 0;
  #started = false;
  #ended = false;

  constructor(entry: string, context: StoreContext) {
    const { exact, settings, badSettings, durability, onProgress } = context.options;
    const where = { home: context.home.paths.root, cwd: context.cwd, env: { ...context.env } };
    const workerData = {
      options: { ...where, exact, settings, badSettings, durability },
      places: context.places,
    };
    this.#worker = new Worker(entry, { workerData, execArgv: [] });
    this.#worker.on("message", (reply: Reply) => {
      if ("started" in reply) this.#started = true;
      else if ("warning" in reply) context.home.warn(reply.warning);
      else if ("progress" in reply) onProgress?.(reply.progress);
      else this.#settle(reply);
    });
    this.#worker.on("error", (error) => {
      const message = `The query thread failed (${messageOf(error)}). Queries now run on the main thread.`;
      context.home.warn({ code: "index", message });
    });
    this.#exited = new Promise((resolve) => {
      this.#worker.on("exit", () => {
        this.#ended = true;
        for (const waiting of this.#waiting.values()) this.#abandon(waiting);
        resolve();
      });
    });
  }

  /** Returns undefined if the caller must run the query itself. An idle worker lets the process exit. */
  async ask(question: Omit<QueryRequest, "id">): Promise<{ value: unknown } | undefined> {
    if (this.#ended) return undefined;
    const id = ++this.#asked;
    const answer = new Promise<{ value: unknown } | undefined>((resolve, reject) => {
      this.#waiting.set(id, { name: question.name, resolve, reject });
      this.#worker.postMessage({ id, ...question } satisfies QueryRequest);
    });
    this.#answers.add(answer);
    this.#worker.ref();
    try {
      return await answer;
    } catch (error) {
      // Options that hold a function cannot be copied to a thread.
      if (Object(error).name === "DataCloneError") return undefined;
      throw error;
    } finally {
      this.#waiting.delete(id);
      this.#answers.delete(answer);
      if (this.#answers.size === 0) this.#worker.unref();
    }
  }

  /** Waits for the pending queries, then stops the worker. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#answers);
    this.#ended = true;
    this.#worker.ref();
    this.#worker.postMessage(null);
    await this.#exited;
  }

  /**
   * Settles a pending query after the worker has died, so that the caller runs the query itself. A delete
   * that may have begun fails instead, because its session's name may now belong to another session.
   */
  #abandon(waiting: Waiting): void {
    const message =
      "The thread that was deleting the session has failed. If the session is still listed, delete it again. Then collect the store and reindex it.";
    if (waiting.name === "delete" && this.#started)
      waiting.reject(new TurnlogError("io", message, { hint: "gc" }));
    else waiting.resolve(undefined);
  }

  #settle(reply: Extract<Reply, { id: number }>): void {
    const waiting = this.#waiting.get(reply.id);
    if ("value" in reply) waiting?.resolve(reply);
    else if ("error" in reply) waiting?.reject(reply.error);
    else {
      const { code, message, hint } = reply.refusal;
      waiting?.reject(new TurnlogError(code, message, { hint }));
    }
  }
}
