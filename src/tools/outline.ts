/**
 * A session's history as windows of items. An item is a message that has something to show, and a window
 * opens at the first message that a compaction kept. Only places are held, so a long session costs little memory.
 */

import type { RecordOf, SessionRecord } from "../model/records.js";
import { isSpoken, line, notingAmendments, type Records } from "../projection/history.js";
import { isShown } from "./contents.js";

export interface Item {
  seq: number;
  /** The record that holds it: `seq`, unless a later one amended it. */
  stored: number;
  time: string;
  window: Window;
}

export interface Window {
  /** The `seq` of the compaction that opened it, or 0. */
  opener: number;
  from: number;
  items: Item[];
}

/** Oldest first. What was dropped or rewound is no part of it, nor is a compaction that was taken back. */
export function outline(records: Records): Window[] {
  const amended = new Map<number, { stored: number; shown: boolean }>();
  const undone = new Set<number | undefined>();
  const windows: Window[] = [];
  const places: Omit<Item, "window">[] = [];
  const place = (record: RecordOf<"message">) => ({ stored: record.seq, shown: isShown(record) });
  for (const record of line(notingAmendments(records.backwards(), amended, place))) {
    const { seq, time } = record;
    if (record.type === "step") undone.add(record.undoes);
    if (record.type === "compaction" && !undone.has(seq))
      windows.unshift({ opener: seq, from: record.keepFrom ?? seq, items: [] });
    if (!isSpoken(record)) continue;
    const { stored, shown } = amended.get(seq) ?? place(record);
    if (shown) places.push({ seq, stored, time });
  }
  const first: Window = { opener: 0, from: 0, items: [] };
  for (const place of places.reverse()) {
    const window = windows.findLast(({ from }) => from <= place.seq) ?? first;
    window.items.push({ ...place, window });
  }
  return [first, ...windows];
}

/** The messages of these items, in the order of `records`. It stops reading at the last. */
export function* messagesOf(
  items: Item[],
  records: Iterable<SessionRecord>,
): Generator<[Item, RecordOf<"message">]> {
  const wanted = new Map(items.map((item) => [item.stored, item]));
  for (const record of records) {
    if (wanted.size === 0) return;
    const item = wanted.get(record.seq);
    if (item && record.type === "message" && wanted.delete(record.seq)) yield [item, record];
  }
}
