/**
 * Gemini CLI compresses a chat by opening it again. It writes the summary as a prompt, an acknowledgement, and
 * copies of the turns that it keeps under new ids, and then a `$patch` that removes all that was there before.
 * That is read as one compaction which keeps the original turns. The copies are stored, but not as messages.
 */
import { asArray, asObject, asString, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { digest, foreign, type SourceEntry } from "../reader.js";

/** Every cursor holds them. Of a compression that keeps more turns than this, only these many are kept here. */
const PROMPTS_REMEMBERED = 64;

/** A prompt's id, a digest of its text, and the id of its latest copy. */
type Prompt = [id: string, digest: string, copy?: string];

/** This module's share of the reader's memory. Its values are replaced and never changed, since cursors share them. */
interface Memory {
  prompts?: Prompt[];
  /** The chat has just been opened again. */
  reopened?: boolean;
  /** Set between a summary and its `$patch`. */
  compressing?: { id: string; summary: string; copies: Prompt[] };
}

const own = (memory: JsonObject) => memory as Memory;

/** Gemini CLI joins prompts that follow one another, so only the first part tells which one a copy is. */
function firstText({ type, content }: JsonObject): string | undefined {
  const parts = Array.isArray(content) ? content : [content];
  if (type !== "user" || parts.some((part) => "functionResponse" in asObject(part))) return undefined;
  return asString(parts[0]) ?? asString(asObject(parts[0]).text);
}

const asPrompt = (line: JsonObject, text: string): Prompt => [stringOf(line.id), digest(text).slice(0, 8)];

export function noteHeader(fields: JsonObject, memory: JsonObject): void {
  own(memory).reopened = ("sessionId" in fields && !("messages" in fields)) || undefined;
  if ("sessionId" in fields) own(memory).compressing = undefined;
}

/** Is shown every message. Gives an entry for one that belongs to a compression, and nothing for any other. */
export function readCompressed(line: JsonObject, memory: JsonObject): SourceEntry | undefined {
  const state = own(memory);
  const { prompts = [], reopened, compressing } = state;
  const key = asString(line.id);
  const text = firstText(line);
  const aside = (kind: string) => ({ draft: foreign(line, kind), key, dedupeKey: line });
  if (compressing && line.model === undefined) {
    if (text !== undefined)
      state.compressing = { ...compressing, copies: [...compressing.copies, asPrompt(line, text)] };
    return aside("copy");
  }
  if (text?.startsWith("<session_context>")) return undefined;
  state.reopened = undefined;
  state.compressing = undefined;
  if (key === undefined || text === undefined) return undefined;
  if (reopened && prompts.length > 0 && /<state_snapshot>/.test(text) && /<\/state_snapshot>/.test(text)) {
    state.compressing = { id: key, summary: text, copies: [] };
    return aside("summary");
  }
  if (!prompts.some(([id]) => id === key))
    state.prompts = [...prompts, asPrompt(line, text)].slice(-PROMPTS_REMEMBERED);
  return undefined;
}

/** The id that a message was first read under. */
const originalOf = (id: string, memory: JsonObject): string =>
  own(memory).prompts?.find(([, , copy]) => copy === id)?.[0] ?? id;

/** The prompts that the copies stand for. What is kept is the end of the chat, so they are matched from there. */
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

/** To an id that is not there, Gemini CLI rewinds all the way. */
export function readRewind(line: JsonObject, to: string, memory: JsonObject): SourceEntry {
  const from = originalOf(to, memory);
  const { prompts = [] } = own(memory);
  const index = prompts.findIndex(([id]) => id === from);
  if (index >= 0) own(memory).prompts = prompts.slice(0, index);
  return { draft: { type: "rewind", to: 1, native: line }, from };
}

/**
 * A patch's `removeIds` take messages out of the chat. Its `updates` spell a reply in another way or shorten old
 * tool output, and its `orderIds` put late results beside their calls. Neither changes what was said.
 */
export function readPatch(line: JsonObject, patch: JsonObject, memory: JsonObject): SourceEntry {
  const state = own(memory);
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
