/** Claude Code's own lines, rebuilt from the records that were read from them. */
import { asObject, type Json, type JsonObject, rest, stringOf } from "../../model/json.js";
import { type Part, textOf, textPart } from "../../model/message.js";
import type { RecordOf, SessionRecord } from "../../model/records.js";
import { writeBlock } from "../../projection/dialects/anthropic.js";
import { writeContent } from "../../projection/dialects/parts.js";
import type { KeptSession } from "../reader.js";
import { withRepeats } from "../repeated-output.js";

/**
 * Where the whole of a long output is, given its preview. The path in a preview is a tool's output like any
 * other, so only its last name is used, within the session's own folder.
 */
export function spilledPath(preview: string, stem: string, isChild: boolean): string | undefined {
  const name = /[/\\]tool-results[/\\]([\w-]+\.(?:txt|json))$/m.exec(preview.slice(0, 5000))?.[1];
  return name && `${isChild ? ".." : stem}/tool-results/${name}`;
}

/** The content with its previews back in it. The output that they stand for goes beside the transcript. */
function withPreviews({ content, native }: RecordOf<"message">, session: KeptSession): Part[] {
  return content.map((part, index) => {
    const preview = asObject(asObject(native).$previews)[index];
    if (part.type !== "tool_result" || preview === undefined) return part;
    const path = spilledPath(stringOf(preview), session.stem, session.isChild);
    if (path) session.putBeside(path, textOf(part.content.slice(0, 1)));
    return { ...part, content: [textPart(stringOf(preview)), ...part.content.slice(1)] };
  });
}

function messageLine(record: RecordOf<"message">, session: KeptSession): JsonObject {
  const line = rest(asObject(record.native), "$previews") ?? {};
  const parts = withPreviews(record, session);
  const content = writeContent({ content: parts, shape: record.shape }, writeBlock);
  if (line.attachment && line.type !== "user")
    return { ...line, attachment: { ...asObject(line.attachment), prompt: content } };
  const { role, responseId: id, model, usage, extra } = record;
  const message = { role: role === "tool" ? "user" : role, content, id, model, usage: usage?.raw, ...extra };
  return { ...line, message, toolUseResult: line.toolUseResult && withRepeats(line.toolUseResult, parts[0]) };
}

export function lineOf(record: SessionRecord, session: KeptSession): Json | undefined {
  if (record.type === "message") return messageLine(record, session);
  if (record.type !== "compaction") return record.native;
  return { ...asObject(record.native), message: { role: "user", content: record.summary } };
}
