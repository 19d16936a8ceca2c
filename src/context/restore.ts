/** Restores a stored message to its appended form, by loading the content that was moved into blobs. */

import { isMedia, type Message, type Part, type ToolResultPart, textPart } from "../model/message.js";
import type { Blobs } from "../sessions/record-source.js";
import { bytesOf } from "./media.js";

/** Replaces a tool result's excerpt with the full output from its blob, if the blob can be read. */
function restored(result: ToolResultPart, blobs: Blobs): ToolResultPart {
  const text = result.artifact && blobs(result.artifact.blob)?.toString();
  if (text === undefined) return result;
  let at = 0;
  const pieces = (result.artifact?.pieces ?? [{ chars: text.length }]).map(({ chars, extra }) => {
    at += chars + 1;
    return { ...textPart(text.slice(at - chars - 1, at - 1)), extra };
  });
  return { ...result, content: [...pieces, ...result.content.slice(1)], artifact: undefined };
}

/** Returns the message with its full tool output and its media bytes loaded from blobs. */
export function asAppended<M extends Message>(entry: M, blobs: Blobs): M {
  const loaded = <P extends Part>(part: P): P =>
    isMedia(part) && part.blob ? { ...part, data: bytesOf(part, blobs)?.toString("base64") } : part;
  const content = entry.content.map((part) =>
    part.type === "tool_result"
      ? restored({ ...part, content: part.content.map(loaded) }, blobs)
      : loaded(part),
  );
  return { ...entry, content };
}
