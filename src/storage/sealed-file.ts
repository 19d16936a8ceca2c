/**
 * Cache files that contain one JSON value and its checksum. A half-written file counts as missing. They are
 * written in place, because a rename would update the folder's change time, which the index takes as a sign
 * that sessions were added or removed.
 */
import { closeSync, constants, ftruncateSync, readFileSync, writeFileSync } from "node:fs";
import type { Json } from "../model/json.js";
import { ifPresent, openCreating } from "./files.js";
import { jsonLines, unseal } from "./json-lines.js";

export function saveSealed(path: string, value: object): void {
  const bytes = jsonLines.encode(value);
  const fd = openCreating(path, constants.O_WRONLY | constants.O_CREAT);
  try {
    writeFileSync(fd, bytes);
    ftruncateSync(fd, bytes.length);
  } finally {
    closeSync(fd);
  }
}

export function loadSealed(path: string): Json | undefined {
  const line = ifPresent(() => readFileSync(path));
  return line && unseal(line.subarray(0, -1));
}
