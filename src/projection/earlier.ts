/** The conversation before the window, for a model that asks for it with the id in a digest. */
import type { Part } from "../model/message.js";
import { textOf } from "../model/message.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { gist } from "../model/text.js";
import { isSpoken, line, notingAmendments } from "./history.js";
import { argumentsText, earlierId, referenceTo, resultId } from "./references.js";

/** One stretch names the one before it, so that no answer grows with the session. */
const STRETCH_CHARS = 200_000;

function partLines(seq: number, part: Part): string[] {
  if (part.type === "text") return [part.text];
  if (part.type === "tool_result")
    return [`result ${resultId(seq, part)}: ${gist(textOf(part.content), 100)}`];
  if (part.type !== "tool_call") return [];
  return [`call ${referenceTo(seq, argumentsText(part))}: ${part.name} ${gist(argumentsText(part), 200)}`];
}

export function earlierText(backwards: Iterable<SessionRecord>, before: number): string {
  const amended = new Map<number, RecordOf<"message">>();
  const blocks: string[] = [];
  let room = STRETCH_CHARS;
  for (const record of line(notingAmendments(backwards, amended, (each) => each))) {
    if (record.seq >= before || !isSpoken(record)) continue;
    if (room <= 0) {
      blocks.push(`For what came before this, read ${earlierId(record.seq + 1)}.`);
      break;
    }
    const message = amended.get(record.seq) ?? record;
    const lines = message.content.flatMap((part) => partLines(message.seq, part));
    if (lines.length === 0) continue;
    const block = `#${record.seq} ${record.role}\n${lines.join("\n")}`;
    blocks.push(block);
    room -= block.length;
  }
  return `${blocks.reverse().join("\n\n")}\n`;
}
