/** A step records which part of a history (the window) the model sees. See docs/building/projection.md. */
import type { JsonObject } from "./json.js";
import type { Message } from "./message.js";

/** The version of the rules that build a request from a step. Raise it if a request's bytes would change. */
export const RULES = 1;

export type StepCause =
  /** The window grew past its limit of turns. */
  | "turns"
  /** The window grew past its limit of tool results. */
  | "results"
  | "budget"
  | "images"
  | "configure"
  | "pin"
  | "unpin"
  | "compact"
  | "uncompact"
  /** An imported session got its first append, so the window that was planned in memory is now stored. */
  | "adopt"
  /** The history changed during a request, so the reply's reasoning, tied to the old history, is invalid. */
  | "overtaken";

/** The system prompt and the tool definitions, as the caller supplied them. */
export interface Setup {
  system?: string | JsonObject[];
  tools?: JsonObject[];
}

export interface Pin {
  id: number;
  text: string;
}

/** A prompt that is no longer in the window of messages sent to the model. */
export interface Quote {
  seq: number;
  text: string;
  /** An id for fetching the full prompt, if `text` was truncated. */
  id?: string;
  /** The start of the reply that ended the prompt's turn. */
  answer?: string;
  /** Set if all the file changes of the prompt's turn were undone. */
  undone?: true;
}

/** A bounded summary of the messages that have left the window. Each list keeps only its newest items. */
export interface Recap {
  messages: number;
  turns: number;
  first?: Quote;
  prompts: Quote[];
  /** The full text of the prompts that had no final reply. */
  open: string[];
  /** The summary text that a summariser wrote. */
  prose?: string;
  files: string[];
  commands: string[];
  errors: string[];
  artifacts: string[];
  /** The lessons saved for the project, as of the last compaction. */
  experiences?: string[];
}

/**
 * A step is self-contained: a request is built from the step and the messages from `from` on, with no earlier
 * step. Reasoning from before a step is never sent again.
 */
export interface Step {
  type: "step";
  rules: number;
  cause: StepCause;
  /** The `seq` at which the window starts; `digest` replaces earlier messages. 0 if none is replaced. */
  from: number;
  /** The `seq` before which tool results and arguments may shrink to one-line stubs. */
  stubsBefore: number;
  mediaBefore: number;
  digest: string;
  recap: Recap;
  /** The system messages that opened the session, once they fall before `from`. */
  instructions: Message[];
  pins: Pin[];
  setup: Setup;
  /** The `seq` of the newest compaction that has not been undone. */
  compaction?: number;
  /** The `seq` of the compaction that this step undoes. */
  undoes?: number;
}
