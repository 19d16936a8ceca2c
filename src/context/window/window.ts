/**
 * The window is the messages that a request is built from. Its step says how each is shown: old messages are
 * replaced by a digest (a summary), and old tool output by stubs (one line with an id to fetch it by).
 *
 *     digest | stubs, no reasoning | whole, no reasoning | as appended
 *           from              stubsBefore              cutAt
 */

import { isObject, mapStrings } from "../../model/json.js";
import {
  isMedia,
  type Message,
  opensTurn,
  type Part,
  parsedInput,
  type ToolCallPart,
  type ToolResultPart,
  textOf,
  textPart,
} from "../../model/message.js";
import { RULES, type Step, type StepCause } from "../../model/step.js";
import { countLines, plural } from "../../model/text.js";
import type { Blobs } from "../../sessions/record-source.js";
import { countOf, type WindowEntry } from "../entry.js";
import { bytesOf, isOversized, type Media, measure } from "../media.js";
import { argumentsText, referenceTo, resultId } from "../references.js";

/** An event that changed messages already sent to the model, which invalidates the prompt cache. */
export interface Break {
  seq: number;
  cause: StepCause | "drop" | "undrop" | "rewind";
  /** False for a step that was planned in memory, after the record `seq`. */
  recorded: boolean;
}

export interface Load {
  turns: number;
  /** The number of tool results from `stubsBefore` on, which a later step could replace by stubs. */
  results: number;
  media: Media[];
}

export interface Window {
  step: Step;
  /** Reasoning up to this `seq` is left out. */
  cutAt: number;
  entries: WindowEntry[];
  load: Load;
  /** The cached token estimate for the first `entries` entries, computed on demand. */
  weighed?: { entries: number; tokens: number };
  /** The `seq` of the last record that was applied to the window. */
  last: number;
  lastBreak?: Break;
  /** Whether imported messages have been added since the last recorded step. */
  unsettled: boolean;
  measure(part: Part): Media | undefined;
}

export const FIRST_STEP: Step = {
  type: "step",
  rules: RULES,
  cause: "turns",
  from: 0,
  stubsBefore: 0,
  mediaBefore: 0,
  digest: "",
  recap: { messages: 0, turns: 0, prompts: [], open: [], files: [], commands: [], errors: [], artifacts: [] },
  instructions: [],
  pins: [],
  setup: {},
};

/** A result that is no longer than this would gain nothing from a stub. */
const SHORT_RESULT_CHARS = 80;
const SHORT_ARGUMENTS_CHARS = 300;
/** Argument values up to this length, such as paths and short commands, are kept to identify the call. */
const SHORT_VALUE_CHARS = 120;

export interface Stub<P extends Part = Part> {
  part: P;
  /** The id with which `read_artifact` fetches the omitted text. */
  id: string;
}

function stubResult(seq: number, result: ToolResultPart): Stub<ToolResultPart> | undefined {
  const text = textOf(result.content);
  const media = result.content.filter(isMedia).length;
  if (text.length <= SHORT_RESULT_CHARS && media === 0) return undefined;
  const id = resultId(seq, result);
  const { callId, name, isError, exitCode } = result;
  const facts = [
    exitCode ? `exit ${exitCode}` : isError ? "error" : "ok",
    plural(result.artifact?.lines ?? countLines(text), "line"),
    ...(media > 0 ? [plural(media, "attachment")] : []),
  ];
  const content = [textPart(`[${facts.join(", ")} left out: read_artifact ${id}]`)];
  return { id, part: { type: "tool_result", callId, name, isError, content, shape: "string" } };
}

/** Replaces a call's long arguments with a note that has the id to fetch them by. */
function stubCall(seq: number, call: ToolCallPart): Stub<ToolCallPart> | undefined {
  const whole = argumentsText(call);
  if (whole.length <= SHORT_ARGUMENTS_CHARS) return undefined;
  const id = referenceTo(seq, whole);
  const note = `[left out: read_artifact ${id}]`;
  const parsed = parsedInput(call);
  if (!isObject(parsed)) return { id, part: { ...call, input: undefined, rawInput: note } };
  const input = mapStrings(parsed, (text) => (text.length > SHORT_VALUE_CHARS ? note : text));
  const shorter = JSON.stringify(input);
  if (shorter.includes(note) && shorter.length <= 2 * SHORT_ARGUMENTS_CHARS)
    return { id, part: { ...call, input, rawInput: undefined } };
  return { id, part: { type: "tool_call", id: call.id, name: call.name, input: { arguments: note } } };
}

export function emptyWindow(step: Step, blobs: Blobs): Window {
  const known = new WeakMap<Part, Media>();
  return {
    step,
    cutAt: 0,
    entries: [],
    load: { turns: 0, results: 0, media: [] },
    last: 0,
    unsettled: false,
    measure(part) {
      if (!isMedia(part)) return undefined;
      const media = known.get(part) ?? measure(bytesOf(part, blobs));
      known.set(part, media);
      return isOversized(part, media) ? undefined : media;
    },
  };
}

/** Returns the text that precedes the window's messages: the digest, then the pins. */
export function leadText({ digest, pins }: Step): string {
  const pinned = pins.map(({ id, text }) => `<pinned id="${id}">\n${text}\n</pinned>`);
  return [...(digest === "" ? [] : [digest]), ...pinned].join("\n\n");
}

export interface Stubbed {
  seq: number;
  what: "result" | "arguments";
  id: string;
}

/** Applies a step's stubs and media omissions to an entry. Removing reasoning is left to the caller. */
export function shown(entry: WindowEntry, step: Step, note?: (stubbed: Stubbed) => void): WindowEntry {
  const { seq, stored } = entry;
  if (seq >= step.stubsBefore && seq >= step.mediaBefore) return entry;
  const plain = <P extends Part>(part: P) =>
    isMedia(part) && seq < step.mediaBefore ? textPart(mediaNote(part, "the request held too many")) : part;
  const content = entry.content.map((part): Part => {
    if (part.type !== "tool_call" && part.type !== "tool_result") return plain(part);
    const isCall = part.type === "tool_call";
    const stub = seq < step.stubsBefore && (isCall ? stubCall(stored, part) : stubResult(stored, part));
    if (!stub) return isCall ? part : { ...part, content: part.content.map(plain) };
    note?.({ seq, what: isCall ? "arguments" : "result", id: stub.id });
    return stub.part;
  });
  return { ...entry, content };
}

export function mediaNote(part: Part & { type: "image" | "file" }, why: string): string {
  const where = part.blob?.slice(0, 16) ?? part.url;
  return `[${[part.type, where].filter(Boolean).join(" ")} left out: ${why}]`;
}

export const mediaIn = (window: Window, { content }: Message): Media[] =>
  content
    .flatMap((part): Part[] => (part.type === "tool_result" ? part.content : [part]))
    .flatMap((part) => window.measure(part) ?? []);

const holdsMedia = (part: Part): boolean =>
  part.type === "tool_result" ? part.content.some(isMedia) : isMedia(part);

function addLoad(load: Load, window: Window, step: Step, entry: WindowEntry): void {
  if (entry.content.some(holdsMedia)) load.media.push(...mediaIn(window, shown(entry, step)));
  if (opensTurn(entry)) load.turns++;
  if (entry.seq >= step.stubsBefore) load.results += countOf(entry, "tool_result");
}

export const isResult = (part: Part): boolean => part.type === "tool_result";

/** Counts the turns, results and media that the window would have just after `step`. */
export function loadUnder(window: Window, step: Step): Load {
  const load: Load = { turns: 0, results: 0, media: [] };
  for (const entry of window.entries) if (entry.seq >= step.from) addLoad(load, window, step, entry);
  return load;
}

export function addEntry(window: Window, entry: WindowEntry): void {
  window.entries.push(entry);
  window.last = Math.max(window.last, entry.seq);
  window.unsettled ||= entry.imported && entry.seq > window.cutAt;
  addLoad(window.load, window, window.step, entry);
}

export function takeStep(window: Window, step: Step, at: Break): void {
  window.load = loadUnder(window, step);
  window.weighed = undefined;
  window.entries = window.entries.filter(({ seq }) => seq >= step.from);
  window.step = step;
  window.last = Math.max(window.last, at.seq);
  window.cutAt = window.last;
  window.lastBreak = at;
}

/** Returns the index range of the last run of assistant messages before index `before`, else [0, 0]. */
export function lastReply(
  entries: readonly WindowEntry[],
  before = entries.length,
): [start: number, end: number] {
  let end = before;
  while (end > 0 && entries[end - 1]?.role !== "assistant") end--;
  let start = end;
  while (entries[start - 1]?.role === "assistant") start--;
  return [start, end];
}

/**
 * Where the conversation stands: at a `prompt` with no reply, after a whole tool `round`, with calls
 * `pending`, or at `rest` after a final reply.
 */
export type Moment = "prompt" | "round" | "pending" | "rest";

export function momentOf({ entries }: Window): Moment {
  const [start, end] = lastReply(entries);
  let unanswered = 0;
  for (const [index, entry] of entries.slice(start).entries()) {
    if (start + index < end) unanswered += countOf(entry, "tool_call");
    else if (opensTurn(entry)) return "prompt";
    else unanswered -= countOf(entry, "tool_result");
  }
  if (unanswered > 0) return "pending";
  return end < entries.length ? "round" : "rest";
}
