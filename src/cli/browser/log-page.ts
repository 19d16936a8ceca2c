/** A conversation's records on a page, and the line where each one starts. */

import { isPrompt } from "../../model/conversation.js";
import { opensTurn } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import { renderRecord } from "../show-records.js";
import type { Page } from "./page.js";

interface Place {
  seq: number;
  time: string;
  turn?: number;
  prompt: boolean;
  start: number;
  length: number;
}

export class LogPage {
  readonly #page: Page;
  readonly #places: Place[] = [];
  #turns = 0;

  constructor(page: Page) {
    this.#page = page;
  }

  promptLines(): number[] {
    return this.#places.flatMap(({ prompt, start }) => (prompt ? [start] : []));
  }

  /** An amendment takes the place of the message that it amends. Gives where the record is on the page. */
  add(record: SessionRecord, full: boolean): { start: number; length: number } {
    const { lines } = this.#page;
    const message = record.type === "message" ? record : undefined;
    const amended = message?.amends?.seq;
    let index = amended === undefined ? -1 : this.#places.findLastIndex(({ seq }) => seq === amended);
    const place = this.#places[index] ?? {
      seq: amended ?? record.seq,
      time: record.time,
      turn: message && !message.amends && opensTurn(message) ? ++this.#turns : undefined,
      prompt: isPrompt(record),
      start: lines.length,
      length: 0,
    };
    if (index < 0) index = this.#places.push(place) - 1;

    const after = lines.splice(place.start).slice(place.length);
    const { seq, time, turn } = place;
    const text = renderRecord(
      this.#page,
      { ...record, seq, time, turn, ...(message && { amends: undefined }) },
      full,
    );
    if (text) this.#page.line(text);
    const growth = lines.length - place.start - place.length;
    place.length += growth;
    for (const line of after) lines.push(line);
    for (const later of this.#places.slice(index + 1)) later.start += growth;
    return place;
  }
}
