/** The record that says what of a history the model is shown. docs/building/projection.md describes it. */
import type { JsonObject } from "./json.js";
import type { Message } from "./message.js";

/** The version of the rules that turn a step and its messages into a request. Raise it if a byte would differ. */
export const RULES = 1;

export type StepCause =
  /** The window had grown by enough turns, or by enough tool results. */
  | "turns"
  | "results"
  | "budget"
  | "images"
  | "configure"
  | "pin"
  | "unpin"
  | "compact"
  | "uncompact"
  /** An imported history is being continued here, so what was planned in memory is now fixed. */
  | "adopt"
  /** The history changed while a request was out, so the reply's reasoning fits no later request. */
  | "overtaken";

/** The system prompt and the tool definitions, as they were given. */
export interface Setup {
  system?: string | JsonObject[];
  tools?: JsonObject[];
}

export interface Pin {
  id: number;
  text: string;
}

/** A prompt that has left the window. */
export interface Quote {
  seq: number;
  text: string;
  /** Fetches the whole, if `text` had to be cut. */
  id?: string;
  /** How the reply that ended its turn began. */
  answer?: string;
}

/** What is remembered of the messages that have left the window. Every list keeps only its newest. */
export interface Recap {
  messages: number;
  turns: number;
  first?: Quote;
  prompts: Quote[];
  /** The requests that had no final reply, whole. */
  open: string[];
  /** A summariser's words. */
  prose?: string;
  files: string[];
  commands: string[];
  errors: string[];
  artifacts: string[];
  /** The project's lessons, as they stood at the last compaction. */
  experiences?: string[];
}

/**
 * A step needs no earlier one: with the messages from `from` on, it is all that a request is made of.
 * Reasoning from before it is never sent again.
 */
export interface Step {
  type: "step";
  rules: number;
  cause: StepCause;
  /** The messages before this `seq` have given way to `digest`. 0 while none has. */
  from: number;
  stubsBefore: number;
  mediaBefore: number;
  digest: string;
  recap: Recap;
  /** The system messages that the session opened with, once they are before `from`. */
  instructions: Message[];
  pins: Pin[];
  setup: Setup;
  /** The `seq` of the newest compaction that stands. */
  compaction?: number;
  /** The compaction that this step takes back. */
  undoes?: number;
}
