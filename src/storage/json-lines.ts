/**
 * The line encoding: one JSON object a line, whose last field is the checksum of the line without it.
 *
 *     {"seq":2,"time":"…","type":"message",…,"crc":"89abcdef"}
 */
import { crc32 } from "node:zlib";
import { isObject, type Json, rest, tryParse, withinDepth } from "../model/json.js";
import { type Codec, checkSize, type LogItem, refuseDepth, toJsonText } from "./codec.js";
import type { FileView } from "./file-view.js";
import { fileLines, NEWLINE } from "./lines.js";

const seal = (crc: number) => `,"crc":"${crc.toString(16).padStart(8, "0")}"}`;
const SEAL_BYTES = seal(0).length;

/** Escapes the characters that JSON allows in a string but some line readers split on. */
const escapeSeparators = (json: string): string =>
  json.replace(/[\u0085\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

function encode(record: object): Buffer {
  if (!withinDepth(record)) refuseDepth();
  const open = Buffer.from(escapeSeparators(toJsonText(record)).slice(0, -1));
  checkSize(open.length + SEAL_BYTES);
  return Buffer.concat([open, Buffer.from(`${seal(crc32("}", crc32(open)))}\n`)]);
}

/** Parses a line and returns its object without the `crc` field, or undefined if the checksum fails. */
export function unseal(line: Buffer): Json | undefined {
  const at = line.length - SEAL_BYTES;
  if (at < 1 || line.toString("latin1", at) !== seal(crc32("}", crc32(line.subarray(0, at)))))
    return undefined;
  return tryParse(`${line.toString("utf8", 0, at)}}`);
}

/**
 * Recovers the records in a line that damage has joined to its neighbours by destroying a newline. Splits at
 * runs of zeros, and where one record's checksum is followed by the start of the next record.
 */
function* salvage(line: Buffer, offset: number, end: number): Generator<LogItem> {
  const pieces = line.toString("latin1").split(/(\0+|(?<=,"crc":"[0-9a-f]{8}"\})[^,\0]?(?=\{"seq":))/);
  let at = offset;
  let sound = offset;
  for (const piece of pieces) {
    const record = unseal(Buffer.from(piece, "latin1"));
    if (record !== undefined) {
      if (sound < at) yield { kind: "damaged", offset: sound, end: at };
      sound = at + piece.length;
      yield { kind: "record", record, offset: at, end: sound };
    }
    at += piece.length;
  }
  if (sound < at) yield { kind: "damaged", offset: sound, end };
}

function* read(view: FileView, from: number, to: number): Generator<LogItem> {
  for (const { bytes, offset, end, terminated } of fileLines(view, from, to)) {
    if (bytes === undefined) yield { kind: "damaged", offset, end };
    if (!bytes?.length) continue;
    const record = unseal(bytes);
    if (record !== undefined) {
      yield withinDepth(record) ? { kind: "record", record, offset, end } : { kind: "damaged", offset, end };
      continue;
    }
    // People edit these files, so a line that is still an object is still read.
    const edited = tryParse(bytes.toString());
    if (isObject(edited) && withinDepth(edited)) {
      yield { kind: "edited", offset, end };
      yield { kind: "record", record: rest(edited, "crc"), offset, end };
      continue;
    }
    const isDamaged = terminated || bytes.includes(0) || unseal(bytes.subarray(0, -1)) !== undefined;
    if (isDamaged) yield* salvage(bytes, offset, end);
    else yield { kind: "torn", offset, end };
  }
}

export const jsonLines: Codec = {
  encode,
  read,
  boundary: (view, offset) => view.lastIndexOf(NEWLINE, offset) + 1,
  separator: (view, size) => (size > 0 && !view.bytes(size - 1, 1).equals(NEWLINE) ? NEWLINE : undefined),
};
