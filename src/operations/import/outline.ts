/** A compact summary of imported records' visible content, to check whether two reads of a source agree. */

import { isDeepStrictEqual } from "node:util";
import type { Reader } from "../../agents/reader.js";
import { readTail } from "../../context/history.js";
import type { Json } from "../../model/json.js";
import { type Part, textOf } from "../../model/message.js";
import { type Draft, isEdit, type SessionRecord } from "../../model/records.js";
import { emptyFold, foldRecord } from "../../sessions/fold.js";
import { titleOf } from "../../sessions/title.js";
import { entryHash } from "./line-reader.js";

/** Omits tool output and image bytes, which may be in a blob on one side and inline on the other. */
function partOutline(part: Part): Json {
  if (part.type === "tool_result") return [part.callId, part.isError ?? false, part.exitCode ?? null];
  return part.type === "tool_call" ? [part.id, part.name] : [part.type, "text" in part ? part.text : null];
}

export class ImportOutline {
  readonly #fold = emptyFold();
  /** The records that shape the history, without the content of messages. */
  readonly #records: SessionRecord[] = [];
  readonly #hashes = new Map<number, string>();
  readonly #passesOver: readonly string[];
  /**
   * Entry kinds that the reader does not know. They are part of the comparison so that a session is imported
   * again once a kind is supported. Otherwise `--doctor` would keep reporting that kind.
   */
  readonly #unknownKinds = new Set<string>();

  constructor({ passesOver }: Reader) {
    this.#passesOver = passesOver;
  }

  add(draft: Draft, seq: number): void {
    const usage = draft.usage && { ...draft.usage, key: draft.usage.key ?? draft.src?.key ?? String(seq) };
    const record = { ...draft, seq, time: "", usage };
    foldRecord(this.#fold, record);
    const bare = { ...record, native: undefined, usage: undefined };
    if (bare.type === "rewind" || bare.type === "compaction" || isEdit(bare)) this.#records.push(bare);
    if (bare.type === "foreign" && !this.#passesOver.includes(bare.kind)) this.#unknownKinds.add(bare.kind);
    if (bare.type !== "message") return;
    const { role, voice = null, typed = null, content } = bare;
    this.#hashes.set(seq, entryHash([role, voice, typed, content.map(partOutline)]));
    this.#records.push({ ...bare, content: [] });
  }

  equals(other: ImportOutline): boolean {
    return isDeepStrictEqual(this.#summary(), other.#summary());
  }

  #summary() {
    const { state, usage } = this.#fold;
    const { records } = readTail({
      forwards: () => this.#records,
      backwards: () => this.#records.toReversed(),
    });
    const hashAt = (seq: number) => this.#hashes.get(seq);
    const firstKept = (from = Number.POSITIVE_INFINITY) =>
      [...this.#hashes].find(([seq]) => seq >= from)?.[1];
    const history = Array.from(records).flatMap((record) => {
      if (record.type === "compaction") return [record.summary, firstKept(record.keepFrom)];
      return record.type === "message" ? [hashAt(record.seq), textOf(record.content)] : [];
    });
    const requests = Array.from(usage.rows.values(), ({ seq: _seq, key: _key, ...figures }) =>
      entryHash(figures),
    ).sort();
    return [
      history,
      requests,
      this.#unknownKinds,
      state.messages,
      state.toolCalls,
      state.toolResults,
      titleOf(state),
      state.agentTitle,
    ];
  }
}
