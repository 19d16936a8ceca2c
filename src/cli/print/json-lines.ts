/** Writes streams of values as JSON Lines. */

import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import ndjson from "ndjson";
import type { SessionRecord } from "../../model/records.js";
import { FILE_MODE } from "../../storage/files.js";
import type { Output } from "../output.js";
import { safeJsonText } from "../safe-text.js";

/** Prints records as they are. Masking is left to the store, which keeps signatures and images intact. */
export const printJsonLines = (out: Output, values: AsyncIterable<SessionRecord>): Promise<void> =>
  pipeline(values, ndjson.stringify(), async (lines) => {
    for await (const line of lines) out.writeExact(`${safeJsonText(line.trimEnd())}\n`);
  });

export const saveJsonLines = (path: string, values: object[]): Promise<void> =>
  pipeline(values, ndjson.stringify(), createWriteStream(path, { mode: FILE_MODE }));
