/**
 * Gemini CLI compresses a chat by reopening it. It writes the summary as a prompt, an acknowledgement, copies
 * of the kept turns under new ids, and then a `$patch` that removes everything earlier. This module reads
 * that as one compaction that keeps the original turns. The copies are stored, but not as messages.
 */
import { asArray, asObject, asString, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { digest, foreign, type SourceEntry } from "../reader.js";

/**
 * How many recent prompts the reader's state keeps. The limit is needed because that state is saved with each
 * import position. As a result, a compaction can keep at most this many turns.
 */
const PROMPTS_REMEMBERED = 64;

/** A prompt's id, a digest of its text, and the id of its latest copy. */
type Prompt = [id: string, digest: string, copy?: string];

/** This module's fields in the reader's state. Replace values, never mutate: saved snapshots share them. */
interface Memory {
  prompts?: Prompt[];
  /** Set when the chat has just been reopened. */
  reopened?: boolean;
  /** The compression in progress: set from its summary until its closing `$patch`. */
  compressing?: { id: string; summary: string; copies: Prompt[] };
}

const stateOf = (memory: JsonObject) => memory as Memory;

/**
 * Returns a prompt's first text part, or undefined if the line is not a prompt. The first part identifies a
 * copy of the prompt even if Gemini CLI joined several prompts into that copy.
 */
function firstText({ type, content }: JsonObject): string | undefined {
  const parts = Array.isArray(content) ? content : [content];
  if (type !== "user" || parts.some((part) => "functionResponse" in asObject(part))) return undefined;
  return asString(parts[0]) ?? asString(asObject(parts[0]).text);
}

const asPrompt = (line: JsonObject, text: string): Prompt => [stringOf(line.id), digest(text).slice(0, 8)];

export function noteHeader(fields: JsonObject, memory: JsonObject): void {
  stateOf(memory).reopened = ("sessionId" in fields && !("messages" in fields)) || undefined;
  if ("sessionId" in fields) stateOf(memory).compressing = undefined;
}

/** Call for every message. Returns an entry if the message is part of a compression, else undefined. */
export function readCompressed(line: JsonObject, memory: JsonObject): SourceEntry | undefined {
  const state = stateOf(memory);
  const { prompts = [], reopened, compressing } = state;
  const key = asString(line.id);
  const text = firstText(line);
  const asForeign = (kind: string) => ({ draft: foreign(line, kind), key, dedupeKey: line });
  if (compressing && line.model === undefined) {
    if (text !== undefined)
      state.compressing = { ...compressing, copies: [...compressing.copies, asPrompt(line, text)] };
    return asForeign("copy");
  }
  if (text?.startsWith("<session_context>")) return undefined;
  state.reopened = undefined;
  state.compressing = undefined;
  if (key === undefined || text === undefined) return undefined;
  if (reopened && prompts.length > 0 && /<state_snapshot>/.test(text) && /<\/state_snapshot>/.test(text)) {
    state.compressing = { id: key, summary: text, copies: [] };
    return asForeign("summary");
  }
  if (!prompts.some(([id]) => id === key))
    state.prompts = [...prompts, asPrompt(line, text)].slice(-PROMPTS_REMEMBERED);
  return undefined;
}

/** Returns the original id of a prompt, given the id of its latest copy. Other ids are returned unchanged. */
const originalOf = (id: string, memory: JsonObject): string =>
  stateOf(memory).prompts?.find(([, , copy]) => copy === id)?.[0] ?? id;

/** Matches copies to their original prompts, backwards, since a compression keeps the end of the chat. */
function keptPrompts(prompts: Prompt[], copies: Prompt[]): Prompt[] {
  const kept: Prompt[] = [];
  let end = prompts.length;
  for (const [copy, text] of copies.toReversed()) {
    const index = prompts.slice(0, end).findLastIndex(([, each]) => each === text);
    const original = prompts[index];
    if (!original) continue;
    kept.unshift([original[0], text, copy]);
    end = index;
  }
  return kept;
}

/** Reads a `$rewindTo` line. If the id is unknown, Gemini CLI rewinds to the start of the chat. */
export function readRewind(line: JsonObject, to: string, memory: JsonObject): SourceEntry {
  const from = originalOf(to, memory);
  const { prompts = [] } = stateOf(memory);
  const index = prompts.findIndex(([id]) => id === from);
  if (index >= 0) stateOf(memory).prompts = prompts.slice(0, index);
  return { draft: { type: "rewind", to: 1, native: line }, from };
}

/**
 * Reads a `$patch`, which ends a compression or removes messages. Its `updates` (which reformat a reply or
 * shorten old tool output) and `orderIds` (which move late results to their calls) are stored, not applied.
 */
export function readPatch(line: JsonObject, patch: JsonObject, memory: JsonObject): SourceEntry {
  const state = stateOf(memory);
  const { prompts = [], compressing } = state;
  state.reopened = undefined;
  state.compressing = undefined;
  if (compressing) {
    state.prompts = keptPrompts(prompts, compressing.copies);
    const draft = { type: "compaction", summary: compressing.summary, native: line } as const;
    return { draft, key: `${compressing.id}/compaction`, from: state.prompts[0]?.[0] };
  }
  const removed = asArray(patch.removeIds).map((id: Json) => originalOf(stringOf(id), memory));
  if (removed.length === 0) return { draft: foreign(line, "$patch") };
  state.prompts = prompts.filter(([id]) => !removed.includes(id));
  const omits = removed.flatMap((id) => [id, `${id}/calls`, `${id}/results`]);
  return { draft: foreign(line, "$patch"), key: `${digest(JSON.stringify(removed))}/removed`, omits };
}
