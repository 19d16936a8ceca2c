/**
 * The `read_artifact` and `grep_artifact` tools, which read text that a request left out. All sessions share
 * one blob store, so the tools accept only ids that the calling session refers to.
 */

import { runInNewContext } from "node:vm";
import { TurnlogError } from "../../model/errors.js";
import { clip } from "../../model/text.js";
import { grepText } from "../../sessions/artifacts/grep.js";
import { isArtifactId, readPage } from "../../sessions/artifacts/read.js";
import type { RecordSource } from "../../sessions/record-source.js";
import { partsOf } from "../entry.js";
import { recalled, unknownId } from "../recall.js";
import type { ToolRequest, ToolSession } from "./types.js";

/**
 * The time limit for a search. RE2 cannot backtrack, but its time grows with the size of the pattern, and a
 * counted repeat such as `a{1000}` makes a pattern huge.
 */
const GREP_MS = 5000;

/** Returns the tool output whose blob hash starts with `id`. Other blobs, such as pictures, never match. */
function offloaded(source: RecordSource, id: string): string | undefined {
  if (!isArtifactId(id)) return undefined;
  for (const record of source.backwards()) {
    for (const { artifact } of record.type === "message" ? partsOf(record, "tool_result") : []) {
      if (!artifact?.blob.startsWith(id)) continue;
      const bytes = source.blobs(artifact.blob);
      if (bytes) return bytes.toString();
      throw new TurnlogError("damaged", `Artifact ${id} has been lost. Only its excerpt is left.`);
    }
  }
  return undefined;
}

function textFor({ source }: ToolSession, id: string): string {
  const text = recalled(source, id, () => offloaded(source, id));
  if (text !== undefined) return text;
  throw unknownId(clip(id, 80), "this session");
}

export function readArtifact(session: ToolSession, { id, offset, limit, cursor }: ToolRequest): object {
  const page = readPage(id, textFor(session, id), { offset, limit, cursor });
  const { text, firstLine: first_line, lastLine: last_line, totalLines: total_lines } = page;
  return { id, text, first_line, last_line, total_lines, next_cursor: page.cursor };
}

export function grepArtifact(
  session: ToolSession,
  { id, pattern, offset, limit, cursor }: ToolRequest,
): object {
  const text = textFor(session, id);
  const grep = () => grepText(id, text, pattern, { offset, limit, cursor });
  try {
    // The VM is not a sandbox here. Its timeout is Node's only way to interrupt synchronous code.
    const found: ReturnType<typeof grep> = runInNewContext("grep()", { grep }, { timeout: GREP_MS });
    return { id, matches: found.matches, next_cursor: found.cursor };
  } catch (error) {
    if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    const message = `The search was stopped after ${GREP_MS / 1000} seconds. Use a simpler pattern, or plain text.`;
    throw new TurnlogError("too_large", message);
  }
}
