/** Turns a session into display blocks: each tool call with its result, each message in its last version. */

import { asObject, asString } from "../../model/json.js";
import {
  isMedia,
  type MediaPart,
  type Message,
  opensTurn,
  type ToolCallPart,
  type ToolResultPart,
  textOf,
} from "../../model/message.js";
import type { RecordOf, SessionRecord } from "../../model/records.js";
import { slice } from "../../model/text.js";
import type { Copy } from "./copy.js";
import { formatInteger, speaker } from "./labels.js";
import type { Overview } from "./overview.js";

export interface ToolUse {
  kind: "tool";
  /** The call or the result may be missing, after a crash or if the transcript starts mid-conversation. */
  call?: ToolCallPart;
  result?: ToolResultPart;
}

export type Block = { seq: number; time: string } & (
  | { kind: "prompt"; speaker: string; text: string; media: MediaPart[] }
  | { kind: "reply"; speaker: string; text: string }
  /** Text that is collapsed by default, such as reasoning or instructions. */
  | { kind: "aside"; label: string; text: string; prose: boolean }
  | { kind: "media"; part: MediaPart }
  | { kind: "rewind"; to: number }
  | { kind: "compaction"; summary: string }
  | ToolUse
);

/** The most characters shown of one tool output or argument. Longer text keeps its start and its end. */
export const SHOWN_CHARS = 200_000;
/** The most blocks that are buffered while a tool call waits for its result. */
const MAX_BUFFERED_BLOCKS = 256;

export function capped(text: string): string {
  if (text.length <= SHOWN_CHARS) return text;
  const note = `… ${formatInteger(text.length - SHOWN_CHARS)} characters are left out here. A bundle has them all. …`;
  return [slice(text, 0, SHOWN_CHARS / 2), note, slice(text, text.length - SHOWN_CHARS / 2)].join("\n\n");
}

/** Returns a tool's full output, or the excerpt that the model saw if the full output is lost. */
export function outputOf(result: ToolResultPart, blob: Copy["blob"]): string {
  const whole = result.artifact && blob(result.artifact.blob);
  const text = whole instanceof Buffer ? whole.toString() : textOf(result.content);
  const lost = typeof whole === "string" ? [`(The whole output is ${whole}.)`] : [];
  const others = result.content.flatMap((part) => (part.type === "opaque" ? JSON.stringify(part.data) : []));
  return [...lost, text, ...others].join("\n");
}

/** Whether a message is a slash command with one part: its markup, which adds nothing to the typed text. */
export const isBareCommand = ({ voice, content }: Message): boolean =>
  voice === "command" && content.length === 1;

function* spokenBlocks(message: Message, at: Pick<Block, "seq" | "time">): Generator<Block> {
  const whole = textOf(message.content);
  const media = message.content.filter(isMedia);
  if (opensTurn(message) || message.voice === "queued") {
    const text = message.typed ?? whole;
    yield { ...at, kind: "prompt", speaker: speaker(message), text, media };
    const same = text.trim() === whole.trim() || isBareCommand(message);
    if (!same) yield { ...at, kind: "aside", label: "As sent", text: whole, prose: false };
    return;
  }
  if (whole.trim()) yield { ...at, kind: "aside", label: speaker(message), text: whole, prose: false };
  for (const part of media) yield { ...at, kind: "media", part };
}

function* messageBlocks(message: RecordOf<"message">, seq: number): Generator<Block> {
  const at = { seq, time: message.time };
  const replying = message.role === "assistant";
  if (!replying) yield* spokenBlocks(message, at);
  for (const part of message.content) {
    if (part.type === "tool_call") yield { ...at, kind: "tool", call: part };
    else if (part.type === "tool_result") yield { ...at, kind: "tool", result: part };
    else if (part.type === "reasoning") {
      if (part.text.trim()) yield { ...at, kind: "aside", label: "Thinking", text: part.text, prose: true };
    } else if (part.type === "text") {
      if (replying && part.text.trim())
        yield { ...at, kind: "reply", speaker: speaker(message), text: part.text };
    } else if (isMedia(part)) {
      if (replying) yield { ...at, kind: "media", part };
    } else {
      const data = part.type === "opaque" ? (part.data ?? null) : part;
      const label = asString(asObject(data).type) ?? "Data";
      yield { ...at, kind: "aside", label, text: JSON.stringify(data, null, 2), prose: false };
    }
  }
}

/** Yields a record's blocks, with each tool call and each result apart. They are placed at record `seq`. */
export function* recordBlocks(record: SessionRecord, seq = record.seq): Generator<Block> {
  const { time } = record;
  if (record.type === "message") yield* messageBlocks(record, seq);
  if (record.type === "compaction") yield { seq, time, kind: "compaction", summary: record.summary };
  if (record.type === "rewind") yield { seq, time, kind: "rewind", to: record.to };
  if (record.type === "foreign" && record.text)
    yield { seq, time, kind: "aside", label: record.kind, text: record.text, prose: false };
}

function* unpaired({ session, state, amended, undone, repeated }: Overview): Generator<Block> {
  const shown = new Set<number>();
  for (const record of session.records()) {
    const { seq } = record;
    if (seq <= (state.rereadAt ?? 0) || repeated.has(seq)) continue;
    if (record.type === "compaction" && undone.has(seq)) continue;
    // An amendment appears at its own position only if the original message was lost to damage.
    const first = (record.type === "message" && record.amends?.seq) || seq;
    if (shown.has(first)) continue;
    if (amended.has(first)) shown.add(first);
    yield* recordBlocks(amended.get(first) ?? record, first);
  }
}

export function* blocksOf(overview: Overview): Generator<Block> {
  const held: Block[] = [];
  const waiting = (block?: Block): block is Block & ToolUse => block?.kind === "tool" && !block.result;
  for (const block of unpaired(overview)) {
    const result = block.kind === "tool" ? block.result : undefined;
    const use = result && held.filter(waiting).findLast(({ call }) => call?.id === result.callId);
    if (use) use.result = result;
    else held.push(block);
    while (held.length > MAX_BUFFERED_BLOCKS || (held.length > 0 && !waiting(held[0])))
      yield held.shift() as Block;
  }
  yield* held;
}
