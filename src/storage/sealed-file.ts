/**
 * A derived file that holds one JSON value and its checksum. It is written in place, because a rename would
 * change its folder's time, which readers watch. One that is read half written counts as missing.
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
