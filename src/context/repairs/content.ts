/** Repairs the parts of one message so that the target provider accepts them. */

import { isMedia, type MediaPart, type Part, type ToolResultPart, textPart } from "../../model/message.js";
import type { Blobs } from "../../sessions/record-source.js";
import type { WindowEntry } from "../entry.js";
import { bytesOf, isCrowded, isOversized, type Media, measure } from "../media.js";
import { mediaNote } from "../window/window.js";
import type { Renderer, Repair } from "./target.js";

/**
 * State shared by one request's repairs. A repair never depends on a later round of the conversation, so
 * earlier messages are repaired in the same way as the history grows.
 */
export interface RepairState {
  target: Renderer<unknown>;
  blobs: Blobs;
  note(seq: number, kind: Repair["kind"], detail: string): void;
  /** False if reasoning at this `seq` must be left out: the history was cut since, or the caller says so. */
  sendsReasoning(seq: number): boolean;
  /** The call ids that are in the request so far. */
  ids: Set<string>;
  media: Media[];
}

/**
 * Whether a message came from the target provider. An imported message never counts, because it may depend on
 * the other agent's tools or API key.
 */
export const isOwn = (entry: WindowEntry, { origin }: Renderer<unknown>): boolean =>
  entry.origin === origin && !entry.imported;

function withoutProviderFields<P extends Part>(part: P): P {
  if (part.type === "opaque") return part;
  if (part.type !== "tool_result") return { ...part, extra: undefined };
  const shape = part.shape === "json" ? part.shape : undefined;
  return { ...part, extra: undefined, shape, content: part.content.map(withoutProviderFields) };
}

/** Strips the provider-specific fields that are not portable, unless the message is the target's own. */
export function forTarget(entry: WindowEntry, target: Renderer<unknown>): WindowEntry {
  if (isOwn(entry, target)) return entry;
  const extra = entry.origin === target.origin && entry.extra ? target.portable?.(entry.extra) : undefined;
  return { ...entry, extra, shape: undefined, content: entry.content.map(withoutProviderFields) };
}

function mediaOrPlaceholder(
  part: MediaPart,
  entry: WindowEntry,
  within: ToolResultPart | undefined,
  job: RepairState,
) {
  const bytes = bytesOf(part, job.blobs);
  const media = measure(bytes);
  const mediaType = (part.type === "image" && media.mediaType) || part.mediaType;
  const sent: MediaPart = { ...part, mediaType, data: bytes?.toString("base64"), blob: undefined };
  const place = {
    role: within ? "tool" : entry.role,
    own: isOwn(entry, job.target),
    failed: within?.isError ?? false,
  } as const;
  const faults: [boolean, string][] = [
    [!bytes?.length && part.url === undefined, "its bytes are missing"],
    [!job.target.takes(sent, place), "this model cannot take it here"],
    [isOversized(part, media), "it is too large"],
    [isCrowded([...job.media, media]), "the request held too many"],
  ];
  const why = faults.find(([applies]) => applies)?.[1];
  if (why === undefined) {
    job.media.push(media);
    return sent;
  }
  job.note(entry.seq, "media", `${part.type} left out: ${why}`);
  return textPart(mediaNote(part, why));
}

const isBlank = (part: Part) => part.type === "text" && part.text.trim() === "";

/** Removes blank text parts. Keeps white space beside other text, and any part that the provider needs. */
function withoutBlanks<P extends Part>(parts: P[], job: RepairState): P[] {
  const speaks = parts.some((part) => part.type === "text" && !isBlank(part));
  return parts.filter(
    (part) =>
      !isBlank(part) || (speaks && part.type === "text" && part.text !== "") || job.target.needs?.(part),
  );
}

/** Loads media and drops blank text. Media or blocks that the target cannot take are dropped or noted. */
export function sendableParts<P extends Part>(
  parts: P[],
  entry: WindowEntry,
  job: RepairState,
  within?: ToolResultPart,
) {
  const own = isOwn(entry, job.target);
  const kept = parts.flatMap((part): (P | ToolResultPart["content"][number])[] => {
    if (isMedia(part)) return [mediaOrPlaceholder(part, entry, within, job)];
    if (part.type !== "opaque" || own) return [part];
    const origin = entry.origin ?? "its origin";
    job.note(entry.seq, "opaque", `a block that only ${origin} understands was left out`);
    return entry.role === "assistant" || (entry.role === "tool" && !within)
      ? []
      : [textPart("[A block that this model cannot read was left out.]")];
  });
  const spoken = withoutBlanks(kept, job);
  // Some formats use "" for "no text" and their renderers write it back, so it is not reported as a repair.
  const meansNothing = (within ?? entry).shape === "string" && (within !== undefined || kept.length > 1);
  if (spoken.length < kept.length && !meansNothing) job.note(entry.seq, "empty", "blank text was left out");
  return spoken;
}

export function sendableResult(result: ToolResultPart, entry: WindowEntry, job: RepairState): ToolResultPart {
  const content = sendableParts(result.content, entry, job, result);
  if (content.length > 0 || (isOwn(entry, job.target) && !result.isError)) return { ...result, content };
  return { ...result, content: [textPart(result.isError ? "(failed, with no output)" : "(no output)")] };
}
