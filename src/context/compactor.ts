/** Compacts a session, and saves the handoff (the text that replaces the history) in the workspace. */
import type { Settings } from "../config/settings.js";
import { errno, messageOf, TurnlogError } from "../model/errors.js";
import { abortSignal, callback, count, DRY_RUN, type OptionsOf } from "../model/options.js";
import { publisher } from "../storage/channels.js";
import { writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workspaceLayout } from "../storage/layout.js";
import { makeOwnFolder } from "../storage/own-folder.js";
import type { Environment } from "../workspaces/environment.js";
import { handoffFile, leaving, propose, type Summarizer, summaryFault, summaryPrompt } from "./compaction.js";
import { projectFacts } from "./handoff.js";
import { type CompactionPlan, compactionLine } from "./window/cuts.js";
import { roomFor } from "./window/digest.js";
import type { ProjectFacts } from "./window/recap.js";
import { excessTokens } from "./window/weight.js";
import type { Window } from "./window/window.js";
import type { WindowWriter } from "./window-writer.js";

const SUMMARY_OPTIONS = {
  /** Adds a model's prose to the handoff. By default the config's `compaction.command`, if there is one. */
  summarize: callback<Summarizer>(),
  /** Cancels the wait for the summariser, and aborts the summariser's own signal. Nothing is then changed. */
  signal: abortSignal(),
};

export const COMPACT_OPTIONS = { ...SUMMARY_OPTIONS, dryRun: DRY_RUN };
export type CompactOptions = OptionsOf<typeof COMPACT_OPTIONS>;

export const AUTO_COMPACT_OPTIONS = { ...SUMMARY_OPTIONS, budget: count(1).required() };
export type AutoCompactOptions = OptionsOf<typeof AUTO_COMPACT_OPTIONS>;

export interface Compaction {
  /** The compaction record's `seq`. Null if there was nothing to replace, or the handoff was no smaller. */
  seq: number | null;
  handoff: string;
  /** This session's handoff file, or null if unsaved. `.turnlog/HANDOFF.md` has the latest of any session. */
  path: string | null;
  tokensBefore: number;
  tokensAfter: number;
}

interface CompactedSession {
  context: Environment;
  settings: Settings;
  workdir: string;
  id: string;
  /** False for a session that is ephemeral or has no folder. The workspace is then not read or written. */
  inWorkspace: boolean;
  /** If true, the handoff is made without a summary, and no handoff file is written. */
  dryRun: boolean;
}

/** Runs `work` once the session's earlier calls have ended. */
type WithWindow = <T>(work: (windowWriter: WindowWriter) => T | Promise<T>) => Promise<T>;

const publishCompaction = publisher("turnlog:compaction");

/** An automatic compaction may leave at most this share of the tokens, or another would soon be due. */
const WORTHWHILE = 0.75;

/** Writes the handoff file and returns its path. An I/O error returns null: the history is still stored. */
function saveHandoff(home: Home, root: string, session: string, handoff: string): string | null {
  const paths = workspaceLayout(root);
  try {
    if (!makeOwnFolder(home, root, paths.handoffs)) return null;
    for (const path of [paths.handoffOf(session), paths.handoff])
      writeAtomically(path, handoff, { flush: home.flush });
    return paths.handoffOf(session);
  } catch (error) {
    if (errno(error) === undefined) throw error;
    home.warn({ code: "skipped", message: `Could not write ${paths.handoff}: ${messageOf(error)}.` });
    return null;
  }
}

/** A summariser runs outside the session's queue of calls, so it may itself call the session. */
export class Compactor {
  readonly #session: CompactedSession;
  readonly #withWindow: WithWindow;
  #busy = false;
  #warned = false;
  #closed: AbortController | undefined;

  constructor(session: CompactedSession, withWindow: WithWindow) {
    this.#session = session;
    this.#withWindow = withWindow;
  }

  compact(options: CompactOptions): Promise<Compaction> {
    const summarize = this.#stoppable(options.summarize ?? this.#command(), options.signal);
    return this.#run(summarize, roomFor(this.#session.settings.compaction.budget));
  }

  /** Aborts a running summariser when the session closes, since its summary could no longer be stored. */
  abort(): void {
    this.#closed?.abort(new TurnlogError("closed", "The session was closed while it was being summarised."));
  }

  /** Compacts after an append. That append has succeeded, so a `TurnlogError` is only a warning here. */
  async automatically({ budget, signal, ...options }: CompactOptions & { budget: number }): Promise<void> {
    if (this.#busy) return;
    const summarize = this.#stoppable(options.summarize ?? this.#command(), signal);
    this.#busy = true;
    const room = roomFor(budget);
    try {
      if (!(await this.#withWindow(({ window }) => this.#isWorthwhile(window, room, budget)))) return;
      await this.#run(summarize, room, budget).catch((error) => {
        if (!summarize || !(error instanceof TurnlogError) || error.code !== "bad_input") throw error;
        this.#warn(`${error.message} The handoff is made without a summary.`);
        return this.#run(undefined, room);
      });
    } catch (error) {
      if (!(error instanceof TurnlogError) && error !== signal?.reason) throw error;
      this.#warn(`The session was not compacted. ${messageOf(error)}`);
    } finally {
      this.#busy = false;
    }
  }

  #isWorthwhile(window: Window, room: number, budget: number): boolean {
    const estimate = propose(window, { from: compactionLine(window), room });
    const { now, lasting } = excessTokens(window);
    const tokensBefore = estimate.tokensBefore + now;
    const tokensAfter = estimate.tokensAfter + lasting;
    const worthwhile = tokensAfter <= tokensBefore * WORTHWHILE;
    if (!worthwhile && !this.#warned) {
      const advice =
        "The prompt, pins, system prompt and tools are never cut: shorten them, or raise the budget.";
      this.#warn(
        `A handoff would leave ${tokensAfter} of ${tokensBefore} tokens, against a budget of ${budget}. ${advice}`,
      );
    }
    this.#warned = !worthwhile;
    return worthwhile;
  }

  async #run(
    summarize: ((prompt: string) => Promise<string>) | undefined,
    room: number,
    budget = Number.POSITIVE_INFINITY,
  ): Promise<Compaction> {
    if (!summarize)
      return this.#withWindow(async (windowWriter) =>
        this.#commit(windowWriter, {
          from: compactionLine(windowWriter.window),
          room,
          ...(await this.#projectFacts()),
        }),
      );

    const asked = await this.#withWindow(({ window }) => {
      const from = compactionLine(window);
      const last = leaving(window, from).at(-1)?.seq;
      return { from, last, prompt: summaryPrompt(window, from) };
    });
    if (asked.last === undefined) return this.#run(undefined, room);
    const prose = await summarize(asked.prompt);
    return this.#withWindow(async (windowWriter) => {
      if (leaving(windowWriter.window, asked.from).at(-1)?.seq !== asked.last)
        throw new TurnlogError(
          "conflict",
          "The history was cut while it was being summarised. Compact again.",
        );
      const options = { from: asked.from, room, prose, ...(await this.#projectFacts()) };
      const { shrinks, tokensAfter } = propose(windowWriter.window, options);
      if (shrinks && tokensAfter <= budget) return this.#commit(windowWriter, options);
      throw new TurnlogError(
        "bad_input",
        `With that summary the request would still be ${tokensAfter} tokens.`,
      );
    });
  }

  #commit(windowWriter: WindowWriter, options: CompactionPlan): Compaction {
    const { window } = windowWriter;
    if (window.entries.length === 0 && window.step.from === 0)
      throw new TurnlogError("not_found", "The session has no messages to compact.");
    const { step, tokensBefore, tokensAfter, shrinks } = propose(window, options);
    const handoff = handoffFile(window, { ...options, from: window.last + 1 }, this.#session.id);
    if (!shrinks || leaving(window, options.from).length === 0)
      return { seq: null, handoff, path: this.#save(handoff), tokensBefore, tokensAfter: tokensBefore };

    const seq = windowWriter.revision + 1;
    const keepFrom = window.entries.find((entry) => entry.seq >= step.from)?.seq;
    windowWriter.record([
      { type: "compaction", summary: step.digest, keepFrom },
      { ...step, compaction: seq },
    ]);
    publishCompaction(() => ({ ...windowWriter.identity, seq, tokensBefore, tokensAfter }));
    return { seq, handoff, path: this.#save(handoff), tokensBefore, tokensAfter };
  }

  async #projectFacts(): Promise<ProjectFacts> {
    const { context, workdir, id, inWorkspace } = this.#session;
    return inWorkspace ? projectFacts(context, id, workdir) : {};
  }

  #save(handoff: string): string | null {
    const { context, workdir, id, inWorkspace, dryRun } = this.#session;
    return inWorkspace && !dryRun ? saveHandoff(context.home, context.rootOf(workdir), id, handoff) : null;
  }

  #stoppable(summarize: Summarizer | undefined, given: AbortSignal | undefined) {
    if (!summarize || this.#session.dryRun) return undefined;
    this.#closed ??= new AbortController();
    const signal = given ? AbortSignal.any([given, this.#closed.signal]) : this.#closed.signal;
    return (prompt: string) => summaryFrom(summarize, prompt, signal);
  }

  #command(): Summarizer | undefined {
    const { context, settings } = this.#session;
    const { command } = settings.compaction;
    if (command === undefined) return undefined;
    return async (prompt, { signal }) =>
      (await import("./summary-command.js")).runSummarizer(command, prompt, context, signal);
  }

  #warn(message: string): void {
    this.#session.context.home.warn({ code: "skipped", message });
  }
}

/** Runs the summariser and checks its answer. An abort rejects at once, even if the summariser ignores it. */
async function summaryFrom(summarize: Summarizer, prompt: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  let stop = () => {};
  const aborted = new Promise<never>((_, reject) => {
    stop = () => reject(signal.reason);
  });
  signal.addEventListener("abort", stop);
  let summary: string;
  try {
    summary = await Promise.race([aborted, (async () => summarize(prompt, { signal }))()]);
  } catch (cause) {
    signal.throwIfAborted();
    throw new TurnlogError("bad_input", `The summariser failed: ${messageOf(cause).replace(/\.$/, "")}.`, {
      cause,
    });
  } finally {
    signal.removeEventListener("abort", stop);
  }
  const fault = summaryFault(summary, prompt);
  if (fault) throw new TurnlogError("bad_input", fault);
  return summary.trim();
}
