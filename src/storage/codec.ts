/** What the two encodings of a log have in common. */
import { TurnlogError } from "../model/errors.js";
import { withinDepth } from "../model/json.js";
import { MAX_DEPTH, MAX_RECORD_BYTES } from "../model/limits.js";
import type { FileView } from "./file-view.js";

export interface Damage {
  /**
   * - `damaged`: these bytes are no record.
   * - `edited`: a line that fails its checksum but still parses. Its record follows.
   * - `torn`: the start of a record at the end of the file. It was never acknowledged, or is being written.
   */
  kind: "damaged" | "edited" | "torn";
  offset: number;
  end: number;
}

export interface RecordItem<T> {
  kind: "record";
  record: T;
  offset: number;
  end: number;
}

/** Damage is a value, so that no reader can pass over it by accident. */
export type LogItem<T = unknown> = RecordItem<T> | Damage;

export interface Codec {
  encode(record: object): Buffer;
  /** The items that start in `[from, to)`. With `only`, a sound record that lacks those bytes may be checked and given as `{}`. */
  read(view: FileView, from: number, to: number, only?: Buffer): Generator<LogItem>;
  /** The nearest place at or before `offset` where an item starts. */
  boundary(view: FileView, offset: number): number;
  /** What must be written before a record can follow the file's first `size` bytes. */
  separator(view: FileView, size: number): Buffer | undefined;
}

export function refuseDepth(): never {
  throw new TurnlogError(
    "too_large",
    `The record nests deeper than ${MAX_DEPTH} levels, or refers to itself. Pass the deep part as a string.`,
  );
}

export function checkSize(bytes: number): void {
  if (bytes <= MAX_RECORD_BYTES) return;
  const limit = `${MAX_RECORD_BYTES / 2 ** 20} MiB`;
  throw new TurnlogError("too_large", `The record is over the limit of ${limit}. Split it into several.`);
}

export function toJsonText(record: object): string {
  try {
    return JSON.stringify(record);
  } catch (cause) {
    if (cause instanceof RangeError && !withinDepth(record)) refuseDepth();
    const code = cause instanceof RangeError ? "too_large" : "bad_input";
    throw new TurnlogError(code, `The record cannot be written as JSON (${String(cause)}).`, { cause });
  }
}

/** From the end of the file to its start, at the cost of what the caller takes. */
export function* readBackwards(view: FileView, codec: Codec): Generator<LogItem> {
  let stride = 4096;
  for (let end = view.size; end > 0; stride = Math.min(stride * 4, 1 << 20)) {
    const start = codec.boundary(view, Math.max(0, end - stride));
    yield* [...codec.read(view, start, end)].reverse();
    end = start;
  }
}
