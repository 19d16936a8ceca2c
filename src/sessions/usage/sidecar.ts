/**
 * `<id>.usage.jsonl`: one line for each model request, derived from the transcript. The meta sidecar
 * vouches for its first bytes by their checksum. Lines after those are a courtesy to whoever is watching
 * the file, and are written again at the next save.
 */
import {
  appendFileSync,
  closeSync,
  openSync,
  readFileSync,
  statSync,
  truncateSync,
  writeSync,
} from "node:fs";
import { crc32 } from "node:zlib";
import { FILE_MODE, ifPresent } from "../../storage/files.js";
import type { UsageRow } from "./tally.js";

export interface VerifiedPrefix {
  bytes: number;
  crc: number;
}

export const EMPTY_PREFIX: VerifiedPrefix = { bytes: 0, crc: 0 };

export const usageLines = (rows: Iterable<UsageRow>): string =>
  Array.from(rows, (row) => `${JSON.stringify(row)}\n`).join("");

/** The sidecar of a session that is being written. It is opened for the first row, and again after `close`. */
export class OpenSidecar {
  readonly #path: string;
  #fd: number | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  show(row: UsageRow): void {
    this.#fd ??= openSync(this.#path, "a", FILE_MODE);
    writeSync(this.#fd, `${JSON.stringify(row)}\n`);
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}

export function saveRows(path: string, vouched: VerifiedPrefix, rows: Iterable<UsageRow>): VerifiedPrefix {
  const lines = usageLines(rows);
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > vouched.bytes)
    truncateSync(path, vouched.bytes);
  if (lines === "") return vouched;
  appendFileSync(path, lines, { mode: FILE_MODE });
  return { bytes: vouched.bytes + Buffer.byteLength(lines), crc: crc32(lines, vouched.crc) };
}

export const isLongEnough = (path: string, vouched: VerifiedPrefix): boolean =>
  vouched.bytes === 0 || (statSync(path, { throwIfNoEntry: false })?.size ?? 0) >= vouched.bytes;

/** The rows that are vouched for, or nothing if the file is not as it was saved. */
export function readRows(path: string, vouched: VerifiedPrefix): UsageRow[] | undefined {
  if (vouched.bytes === 0) return [];
  const bytes = ifPresent(() => readFileSync(path))?.subarray(0, vouched.bytes);
  if (bytes?.length !== vouched.bytes || crc32(bytes) !== vouched.crc) return undefined;
  // The checksum proves that these are the lines that `usageLines` wrote, so they parse in one call.
  return JSON.parse(`[${bytes.toString().trimEnd().replaceAll("\n", ",")}]`);
}
