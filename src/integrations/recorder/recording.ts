/**
 * A program's output, gathered into messages.
 *
 * Search and secret masking look at one message at a time, so messages end at line ends. A line is split
 * if it is too long for a message, or if it stays unfinished for a while, as at a prompt.
 */
import { textPart } from "../../model/message.js";
import type { RecordOf, SessionRecord } from "../../model/records.js";
import { boundary } from "../../model/text.js";
import { PlainText } from "./plain-text.js";
import type { Stream } from "./program.js";

const ORIGIN = "run";
export const MESSAGE_CHARS = 16_000;
/** How long finished lines are batched, so that a program with much output causes few disk flushes. */
const GATHER_MS = 200;
/** An unfinished line is saved after this much silence, or after `OLDEST_MS` if output keeps coming. */
const QUIET_MS = 1000;
const OLDEST_MS = 10_000;

/** Whether a record is a piece of a recorded program's output. */
export const isOutput = (record: SessionRecord): record is RecordOf<"message"> & { origin: typeof ORIGIN } =>
  record.type === "message" && record.origin === ORIGIN;

/**
 * Returns where the first message in `text` ends. If the text is too long for one message, the cut goes
 * before a PEM block (such as a private key) that would be split, or else after a line or a word.
 */
function firstCut(text: string): number {
  if (text.length <= MESSAGE_CHARS) return text.length;
  const room = text.slice(0, MESSAGE_CHARS);
  const block = room.lastIndexOf("-----BEGIN ");
  if (block > 0 && !room.includes("-----END ", block)) return block;
  return room.lastIndexOf("\n") + 1 || room.lastIndexOf(" ") + 1 || boundary(text, MESSAGE_CHARS);
}

export class Recording {
  readonly #save: (messages: object[]) => void;
  readonly #streams = new Map<Stream, { text: PlainText; heardAt: number; savedAt: number }>();
  readonly #timer = setInterval(() => this.#tick(), GATHER_MS);
  readonly #waiting: { stream: Stream; text: string }[] = [];
  #waitingChars = 0;

  constructor(save: (messages: object[]) => void) {
    this.#save = save;
  }

  add(bytes: Uint8Array, stream: Stream): void {
    const now = performance.now();
    const state = this.#streams.get(stream) ?? { text: new PlainText(), heardAt: now, savedAt: now };
    this.#streams.set(stream, state);
    const began = state.text.unfinished === 0;
    const lines = state.text.read(bytes);
    state.heardAt = now;
    if (began || lines !== "") state.savedAt = now;
    this.#queue(stream, lines);
    if (state.text.unfinished > MESSAGE_CHARS) this.#queue(stream, state.text.take({ wholeWords: true }));
    if (this.#waitingChars > 16 * MESSAGE_CHARS) this.#flush({ more: true });
  }

  end(): void {
    clearInterval(this.#timer);
    for (const [stream, { text }] of this.#streams) this.#queue(stream, text.take());
    this.#flush();
  }

  #tick(): void {
    const now = performance.now();
    for (const [stream, state] of this.#streams) {
      const quiet = now - state.heardAt >= QUIET_MS;
      if (!quiet && now - state.savedAt < OLDEST_MS) continue;
      this.#queue(stream, state.text.take({ wholeWords: !quiet }));
      state.savedAt = now;
    }
    this.#flush();
  }

  #queue(stream: Stream, text: string): void {
    const last = this.#waiting.at(-1);
    if (last?.stream === stream) last.text += text;
    else if (text !== "") this.#waiting.push({ stream, text });
    this.#waitingChars += text.length;
  }

  /** Saves the queued text as messages. With `more`, the last piece stays queued so that it can grow. */
  #flush({ more = false } = {}): void {
    const pieces = this.#waiting.splice(0).flatMap(({ stream, text }) => {
      const texts: string[] = [];
      for (let rest = text; rest !== ""; rest = rest.slice(texts.at(-1)?.length))
        texts.push(rest.slice(0, firstCut(rest)));
      return texts.map((piece) => ({ stream, text: piece }));
    });
    this.#waitingChars = 0;
    const open = more ? pieces.pop() : undefined;
    if (open) this.#queue(open.stream, open.text);
    if (pieces.length === 0) return;
    this.#save(
      pieces.map(({ stream, text }) => ({
        role: "assistant",
        content: [textPart(text)],
        origin: ORIGIN,
        extra: { stream },
      })),
    );
  }
}
