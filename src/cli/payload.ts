/** Reads the payload that an agent gives to a hook or to the status line. */
import { fstatSync, readSync } from "node:fs";
import { errno, TurnlogError } from "../model/errors.js";
import { MAX_RECORD_BYTES } from "../model/limits.js";
import { whenReady } from "../storage/files.js";

const CHUNK_BYTES = 64 * 1024;

/**
 * Reads file descriptor 0 directly, since `process.stdin` takes milliseconds to set up. Oversized input is
 * still read to its end, or the agent's write would fail.
 */
export function readPayload(): string {
  if (fstatSync(0).isCharacterDevice()) return "";
  const chunks: Buffer[] = [];
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let total = 0;
  for (let size = -1; size !== 0; ) {
    try {
      size = whenReady(() => readSync(0, chunk));
      total += size;
      if (total <= MAX_RECORD_BYTES) chunks.push(Buffer.from(chunk.subarray(0, size)));
    } catch (error) {
      if (errno(error) === "EOF") break;
      throw error;
    }
  }
  if (total > MAX_RECORD_BYTES)
    throw new TurnlogError(
      "too_large",
      `The payload is over ${MAX_RECORD_BYTES / 2 ** 20} MiB, and was skipped.`,
    );
  return new TextDecoder().decode(Buffer.concat(chunks));
}
