/**
 * Appends to a session and maintains its window, the messages still sent to the model. A step is a record
 * that changes the window: it cuts or shortens old messages, or sets the pins, system prompt or tools.
 */

import { DEFAULTS, type Settings } from "../config/settings.js";
import { errno, messageOf, TurnlogError } from "../model/errors.js";
import { hasSignedReasoning, opensTurn } from "../model/message.js";
import type { Draft, SessionRecord } from "../model/records.js";
import type { Pin, Step } from "../model/step.js";
import type { OpenTranscript } from "../sessions/open-transcript.js";
import type { RecordSource } from "../sessions/record-source.js";
import { publisher } from "../storage/channels.js";
import type { Home } from "../storage/home.js";
import { type Dropped, planDrop, planUndrop } from "./drop.js";
import { entryOf } from "./entry.js";
import { isMainMessage } from "./history.js";
import { checkedSetup, type SetupOptions } from "./setup.js";
import { sameStep } from "./window/cuts.js";
import { plan } from "./window/plan.js";
import { policyOf, replay } from "./window/replay.js";
import { excessTokens, tokensIn } from "./window/weight.js";
import { addEntry, momentOf, takeStep, type Window } from "./window/window.js";

const publishStep = publisher("turnlog:step");

/** Pinned text is limited because it is stored again in every step, and sent in every request. */
const MAX_PINNED_CHARS = 64_000;

/** The tokens that a step must save to be worth hiding messages, unless the user configured the window. */
const LEAST_SAVING = 2000;

/** Whether the user configured the window. If not, `projection` is still the very object in `DEFAULTS`. */
const isWindowSet = ({ projection }: Settings) => projection !== DEFAULTS.projection;

/** Whether a record is application data or session metadata, neither of which affects a request. */
const isOutsideWindow = ({ type }: Draft) => type === "custom" || type === "update";

/** The caller must hold the session's lock, and make one call at a time. */
export class WindowWriter {
  readonly source: RecordSource;
  /** False if a framework builds the requests from its own records, so that no step is ever needed. */
  plansSteps = true;
  readonly #home: Home;
  readonly #transcript: OpenTranscript;
  readonly #settings: Settings;
  #window: Window | undefined;
  /** The session's revision when the latest request was built, until its reply is appended. */
  #requestedAt: number | undefined;

  constructor(home: Home, transcript: OpenTranscript, settings: Settings) {
    this.source = transcript.source;
    this.#home = home;
    this.#transcript = transcript;
    this.#settings = settings;
  }

  get window(): Window {
    this.#window ??= replay(this.source, { policy: policyOf(this.#settings) });
    return this.#window;
  }

  /** Returns a function to call if the next appends are taken back, as after a failed flush. */
  savepoint(): () => void {
    const requestedAt = this.#requestedAt;
    return () => {
      this.#window = undefined;
      this.#requestedAt = requestedAt;
    };
  }

  /** The fields that name the session in a published event. */
  get identity(): { sessionId: string; scope: string | null } {
    return { sessionId: this.#transcript.id, scope: this.#transcript.fold.state.scope ?? null };
  }

  get revision(): number {
    return this.#transcript.fold.state.revision;
  }

  /** Notes that a request is about to be sent, and returns the records to build it from. */
  requested(): RecordSource {
    this.#requestedAt = this.revision;
    return this.source;
  }

  /**
   * Appends drafts and returns their records. If a step is due, it is recorded after the whole batch, because
   * the replies in the batch were generated without that step.
   */
  append(drafts: Draft[]): SessionRecord[] {
    if (!this.plansSteps || drafts.every(isOutsideWindow)) return this.record(drafts);
    // An edit begins with a rewind, after which no request is waiting for its reply.
    if (drafts[0]?.type === "rewind") this.#requestedAt = undefined;
    const replies = drafts.filter((draft) => draft.type === "message" && draft.role === "assistant");
    const stale = (this.#requestedAt ?? this.revision) !== this.revision;
    const overtaken = stale && replies.some((draft) => draft.type === "message" && hasSignedReasoning(draft));
    // With `lid` off no step is planned, so avoid loading the window, which would read the whole session.
    const plain = !this.#settings.lid && !this.#window && this.#transcript.fold.state.source === "turnlog";
    const window = plain && !overtaken ? undefined : this.window;
    if (window?.unsettled) this.record([sameStep(window, "adopt")]);

    const written = this.record(window && overtaken ? [...drafts, sameStep(window, "overtaken")] : drafts);
    if (replies.length > 0) this.#requestedAt = undefined;
    if (window) this.#stepIfDue(drafts.some((draft) => draft.type === "message" && opensTurn(draft)));
    return written.slice(0, drafts.length);
  }

  /** Whether a request is due and exceeds `budget`, by the estimate or by the provider's last token count. */
  isOver(budget: number): boolean {
    const { window } = this;
    return (
      ["prompt", "round"].includes(momentOf(window)) && tokensIn(window) + excessTokens(window).now > budget
    );
  }

  configure(options: SetupOptions): void {
    const { window } = this;
    const setup = checkedSetup(options, window.step.setup);
    if (JSON.stringify(setup) !== JSON.stringify(window.step.setup))
      this.record([{ ...sameStep(window, "configure"), setup }]);
  }

  /** Pins text into every request. Pinning the same text again is a no-op, so a host may repeat it. */
  pin(text: string): Pin {
    if (typeof text !== "string" || text.trim() === "")
      throw new TurnlogError("bad_usage", "A pin needs some text.");
    const { pins } = this.window.step;
    const known = pins.find((pin) => pin.text === text);
    if (known) return { ...known };
    if (pins.reduce((sum, pin) => sum + pin.text.length, text.length) > MAX_PINNED_CHARS) {
      const advice = "Unpin one, or keep the text in a file and pin its path.";
      throw new TurnlogError(
        "too_large",
        `A session's pins may hold ${MAX_PINNED_CHARS} characters. ${advice}`,
      );
    }
    const pin = { id: Math.max(pins.at(-1)?.id ?? 0, this.#lastPinId()) + 1, text };
    this.record([{ ...sameStep(this.window, "pin"), pins: [...pins, pin] }]);
    return { ...pin };
  }

  /**
   * Returns the newest pin's id, even if it was unpinned, so that no id is reused. A repeated unpin therefore
   * cannot remove a different pin.
   */
  #lastPinId(): number {
    for (const record of this.source.backwards())
      if (record.type === "step" && record.cause === "pin") return record.pins.at(-1)?.id ?? 0;
    return 0;
  }

  unpin(id: number): Pin {
    const { pins } = this.window.step;
    const pin = pins.find((each) => each.id === id);
    if (!pin) {
      const ids = pins.map((each) => each.id).join(", ");
      const others = pins.length > 0 ? `The pins are: ${ids}.` : "The session has none.";
      throw new TurnlogError("not_found", `There is no pin ${id}. ${others}`);
    }
    this.record([{ ...sameStep(this.window, "unpin"), pins: pins.filter((each) => each !== pin) }]);
    return pin;
  }

  drop(turns: number): Dropped {
    const [rewind, dropped] = planDrop(this.source.backwards(), turns);
    this.record([rewind]);
    return dropped;
  }

  undrop(force?: boolean): Dropped {
    const [rewind, restored] = planUndrop(this.source.backwards(), force);
    this.record([rewind]);
    return restored;
  }

  /** Undoes the latest compaction: restores the window from before it, plus every message since. */
  uncompact(): { seq: number } {
    const seq = this.window.step.compaction;
    if (seq === undefined) throw new TurnlogError("not_found", "There is no compaction to take back.");
    const before = replay(this.source, { policy: policyOf(this.#settings), ignoringFrom: seq });
    this.record([{ ...sameStep(before, "uncompact"), undoes: seq }]);
    return { seq };
  }

  /** Appends records and updates the cached window, or discards it if they cannot be applied to it. */
  record(drafts: Draft[]): SessionRecord[] {
    const awaited = this.#requestedAt === this.revision;
    const records = this.#transcript.append(drafts);
    if (awaited && drafts.every(isOutsideWindow)) this.#requestedAt = this.revision;
    for (const record of records) {
      if (record.type === "step")
        publishStep(() => ({ ...this.identity, seq: record.seq, cause: record.cause }));
      const window = this.#window;
      if (!window) continue;
      if (record.type === "step" && record.undoes === undefined) {
        takeStep(window, record, { seq: record.seq, cause: record.cause, recorded: true });
        window.unsettled = false;
      } else if (record.type === "message" && !record.amends) {
        if (isMainMessage(record)) addEntry(window, entryOf(record));
      } else if (!isOutsideWindow(record)) this.#window = undefined;
    }
    return records;
  }

  /** Records a step if one is due. The messages are stored by now, so an I/O error only delays the step. */
  #stepIfDue(prompted: boolean): void {
    const now = momentOf(this.window);
    // Treat a batch with a whole turn as a prompt, or a host that appends whole turns never gets a step.
    const moment = now === "rest" && prompted ? "prompt" : now;
    if (moment === "pending" || moment === "rest") return;
    const leastSaving = isWindowSet(this.#settings) ? undefined : LEAST_SAVING;
    const step: Step | undefined = plan(this.window, { ...policyOf(this.#settings), leastSaving }, moment);
    try {
      if (step) this.record([step]);
    } catch (error) {
      if (errno(error) === undefined) throw error;
      this.#home.warn({
        code: "skipped",
        message: `Could not record a step of the window: ${messageOf(error)}.`,
      });
    }
  }
}
