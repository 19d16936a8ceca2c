/** Moves long tool output, media and long strings from a record into blobs, which the caller stores. */
import type { Settings } from "../../config/settings.js";
import { TurnlogError } from "../../model/errors.js";
import { mapStrings } from "../../model/json.js";
import { MAX_RECORD_BYTES } from "../../model/limits.js";
import {
  type Artifact,
  isMedia,
  type Part,
  type ToolResultPart,
  textOf,
  textPart,
} from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { countLines } from "../../model/text.js";
import { isRecalled, isServedByTurnlog, toolAtEnd } from "../../model/tools.js";
import type { BlobSink } from "../../storage/blobs.js";
import { envelope } from "./envelope.js";
import { isPage } from "./read.js";

/** Strings this long in an imported entry become blobs: agents repeat images and files in many entries. */
export const LONG_STRING_CHARS = 16 * 1024;

/**
 * Whether a tool is one of turnlog's retrieval tools. Their output must stay inline, or the model would have
 * to retrieve it again, without end.
 *
 * Another server may have a tool of the same name, such as `history`. So a name with an unknown prefix counts
 * only if it ends in `_artifact`. For the others, `offloadResult` checks the output, with `isRecalled`.
 */
function isRetrieval(name = ""): boolean {
  const tool = toolAtEnd(name);
  return tool !== undefined && (tool === name || tool.endsWith("_artifact") || isServedByTurnlog(name));
}

export interface Offloader {
  settings: Pick<Settings, "lid" | "artifacts">;
  store: BlobSink;
  /** Returns the name of the tool that was called, for results that have only the call's id. */
  toolOf(callId: string): string | undefined;
  /** Saves a copy that the model's own tools can read, and returns its path. */
  copy?(blob: string, bytes: Uint8Array): string | undefined;
}

function thresholdFor(result: ToolResultPart, { settings: { lid, artifacts }, toolOf }: Offloader): number {
  const tool = result.name ?? toolOf(result.callId);
  if (!lid || isRetrieval(tool)) return 0;
  return (
    (tool && Object.hasOwn(artifacts.byTool, tool) ? artifacts.byTool[tool] : undefined) ?? artifacts.chars
  );
}

/** A quick check for anything to offload. Most messages have nothing, and so need not be copied. */
function mayMove(part: Part, offloader: Offloader): boolean {
  if (part.type !== "tool_result") return isMedia(part);
  if (part.artifact || part.content.some((inner) => mayMove(inner, offloader))) return true;
  const chars = part.content.reduce(
    (sum, inner) => sum + (inner.type === "text" ? inner.text.length + 1 : 0),
    0,
  );
  return chars > thresholdFor(part, offloader);
}

function offloadResult(result: ToolResultPart, offloader: Offloader): ToolResultPart {
  const text = textOf(result.content);
  const threshold = thresholdFor(result, offloader);
  if (threshold === 0 || text.length <= threshold || result.artifact || isPage(text) || isRecalled(text))
    return result;

  const bytes = Buffer.from(text);
  if (bytes.length > MAX_RECORD_BYTES) {
    const limit = `${MAX_RECORD_BYTES / 2 ** 20} MiB`;
    throw new TurnlogError(
      "too_large",
      `A tool's output is over ${limit}. Save it in a file, and append its path.`,
    );
  }
  const artifact: Artifact = { blob: offloader.store(bytes), bytes: bytes.length, lines: countLines(text) };
  const pieces = result.content.filter((part) => part.type === "text");
  if (pieces.length > 1 || pieces[0]?.extra) {
    artifact.pieces = pieces.map(({ text, extra }) => ({ chars: text.length, extra }));
  }
  const shown = envelope(result, artifact, text, { threshold, path: offloader.copy?.(artifact.blob, bytes) });
  const others = result.content.filter((part) => part.type !== "text");
  return Object.assign({}, result, { content: [textPart(shown.toWellFormed()), ...others], artifact });
}

/**
 * Returns `draft` with its bulky content moved to blobs. A caller that knows `draft.native` (the agent's
 * original entry) to be short passes false for `mayHoldLongStrings`, which saves scanning it.
 */
export function offload<D extends Draft>(draft: D, offloader: Offloader, mayHoldLongStrings = true): D {
  const inNative = draft.native !== undefined && mayHoldLongStrings;
  const inContent = draft.type === "message" && draft.content.some((part) => mayMove(part, offloader));
  if (!inNative && !inContent) return draft;
  const blobs = new Set(draft.blobs);
  const move = <P extends Part>(part: P): P => {
    if (part.type === "tool_result") {
      const moved = offloadResult({ ...part, content: part.content.map(move) }, offloader);
      if (moved.artifact) blobs.add(moved.artifact.blob);
      return moved as P;
    }
    if (!isMedia(part)) return part;
    const { data, ...described } = part;
    const bytes = data ? Buffer.from(data, "base64") : undefined;
    // Base64 stays inline unless decoding and encoding it again yields the same text.
    const blob = bytes && bytes.toString("base64") === data ? offloader.store(bytes) : part.blob;
    if (blob === undefined) return part;
    blobs.add(blob);
    return { ...described, blob } as unknown as P;
  };

  const moved = Object.assign({}, draft);
  if (moved.type === "message") moved.content = moved.content.map(move);
  if (moved.native !== undefined && inNative) {
    moved.native = mapStrings(moved.native, (text) => {
      if (text.length < LONG_STRING_CHARS || !text.isWellFormed()) return text;
      const blob = offloader.store(Buffer.from(text));
      blobs.add(blob);
      return { $blob: blob };
    });
  }
  if (blobs.size > 0) moved.blobs = [...blobs];
  return moved;
}
