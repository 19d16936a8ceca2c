import type { Summary } from "../model/summary.js";
import type { FactWriter } from "../sessions/facts.js";
import { Environment, type StoreOptions } from "../workspaces/environment.js";
import { Catalog } from "./catalog.js";

/** What the layers beneath the API need of a `Session`. */
export interface OpenSession {
  /** False once the session has begun to close. */
  readonly isOpen: boolean;
  withFacts<T>(work: (writer: FactWriter) => T | Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** A store's environment, index and open sessions: the context for operations that look sessions up. */
export class StoreContext extends Environment {
  readonly catalog: Catalog;
  /** The sessions that this store has open, in any scope, by id. */
  readonly sessions: Map<string, OpenSession>;
  /** The pending opens of sessions. */
  readonly opening: Set<Promise<unknown>>;
  /** For each unfinished `events`, `log`, `follow` or `watch`, a function that ends it and frees its files. */
  readonly streams: Set<() => Promise<unknown>>;
  /** Builds the command that resumes a session in its agent. Passed in, since agents are a higher layer. */
  readonly resumeCommand: (summary: Summary, moved: boolean, environment: Environment) => string | null;

  constructor(
    options: StoreOptions,
    resumeCommand: StoreContext["resumeCommand"],
    part?: { of: StoreContext; scope: string },
  ) {
    super(options, part);
    this.resumeCommand = resumeCommand;
    this.catalog =
      part?.of.catalog.within(part.scope) ?? new Catalog(this.home, { exact: options.exact ?? "names" });
    this.sessions = part?.of.sessions ?? new Map();
    this.opening = part?.of.opening ?? new Set();
    this.streams = part?.of.streams ?? new Set();
  }

  /**
   * Starts a generator that `store.close()` ends, even if its consumer never asks for more. The generator's
   * signal aborts when `given` does, or when the store closes. Call `release` once the generator has ended.
   */
  openStream<Stream extends Generator | AsyncGenerator>(
    start: (signal: AbortSignal) => Stream,
    given?: AbortSignal,
  ): { stream: Stream; release(): void } {
    this.checkOpen();
    const stopping = new AbortController();
    const abort = () => stopping.abort();
    if (given?.aborted) abort();
    given?.addEventListener("abort", abort);
    const stream = start(stopping.signal);
    const end = async () => {
      abort();
      return stream.return(undefined);
    };
    this.streams.add(end);
    const release = () => {
      this.streams.delete(end);
      given?.removeEventListener("abort", abort);
    };
    return { stream, release };
  }

  /** Returns a context for the same store, limited to `scope`. Without a scope, returns this context. */
  within(scope: string | null | undefined): StoreContext {
    if (scope === null || scope === undefined || scope === this.scope) return this;
    return new StoreContext(this.options, this.resumeCommand, { of: this, scope });
  }
}
