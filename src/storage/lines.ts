/** Splits files and streams into lines. Only the byte 0x0A ends a line: U+2028 and the like are text. */
import { MAX_RECORD_BYTES } from "../model/limits.js";
import type { FileView } from "./file-view.js";

export const NEWLINE = Buffer.from("\n");
const BOM = Buffer.from("\uFEFF");

export interface Line {
  /** The line without a byte order mark or surrounding white space. Undefined if over `MAX_RECORD_BYTES`. */
  bytes: Buffer | undefined;
  /** Whether the line ends in a newline. Only the last line may not. */
  terminated: boolean;
}

const isSpace = (byte: number | undefined) => byte === 0x20 || byte === 0x09 || byte === 0x0d;

function trim(line: Buffer): Buffer {
  let start = line[0] === BOM[0] && line.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0;
  let end = line.length;
  while (start < end && isSpace(line[start])) start++;
  while (start < end && isSpace(line[end - 1])) end--;
  return end - start === line.length ? line : line.subarray(start, end);
}

/** Yields every line that starts in `[from, to)`, blank lines too, so that callers can number them. */
export function* fileLines(
  view: FileView,
  from = 0,
  to = view.size,
): Generator<Line & { offset: number; end: number }> {
  for (let offset = from; offset < to; ) {
    const newline = view.indexOf(NEWLINE, offset);
    const length = (newline < 0 ? view.size : newline) - offset;
    const end = newline < 0 ? view.size : newline + 1;
    const bytes = length > MAX_RECORD_BYTES ? undefined : trim(view.bytes(offset, length));
    yield { bytes, terminated: newline >= 0, offset, end };
    offset = end;
  }
}

export async function* streamLines(stream: AsyncIterable<Buffer>): AsyncGenerator<Line> {
  let pieces: Buffer[] = [];
  let length = 0;
  const add = (piece: Buffer) => {
    length += piece.length;
    if (length > MAX_RECORD_BYTES) pieces = [];
    else pieces.push(piece);
  };
  const take = (terminated: boolean): Line => {
    const bytes = length > MAX_RECORD_BYTES ? undefined : trim(Buffer.concat(pieces));
    pieces = [];
    length = 0;
    return { bytes, terminated };
  };
  for await (const chunk of stream) {
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, start)) {
      add(chunk.subarray(start, end));
      yield take(true);
      start = end + 1;
    }
    add(chunk.subarray(start));
  }
  if (length > 0) yield take(false);
}
