import type { Draft, SessionRecord } from "../model/records.js";

/** How many records to search for a call. A result follows its call closely, so a few are enough. */
const RECORDS_BACK = 200;
const CALLS_KEPT = 10_000;

/** Maps recent tool calls' ids to tool names, since many providers' results have only the id. */
export class ToolNames {
  readonly #names = new Map<string, string>();
  #past: (() => Iterable<SessionRecord>) | undefined;

  /** `past` returns the stored records, newest first. It is called only if a call's id is unknown. */
  constructor(past: () => Iterable<SessionRecord>) {
    this.#past = past;
  }

  note(record: Draft, replace = true): void {
    for (const part of record.type === "message" ? record.content : []) {
      if (part.type === "tool_call" && (replace || !this.#names.has(part.id)))
        this.#names.set(part.id, part.name);
    }
    if (this.#names.size > CALLS_KEPT)
      for (const id of [...this.#names.keys()].slice(0, CALLS_KEPT / 2)) this.#names.delete(id);
  }

  readonly of = (callId: string): string | undefined => {
    if (this.#past && !this.#names.has(callId)) {
      let left = RECORDS_BACK;
      for (const record of this.#past()) {
        this.note(record, false);
        if (--left === 0) break;
      }
      this.#past = undefined;
    }
    return this.#names.get(callId);
  };
}
