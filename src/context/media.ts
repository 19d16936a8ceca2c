/** Pictures and files: what they really are, and how many a request may hold. */

import { imageMeta } from "image-meta";
import { imageTypeOf, type MediaPart } from "../model/message.js";

/** A blob's bytes, or nothing if they are missing or damaged. */
export type Blobs = (hash: string) => Buffer | undefined;

export interface Media {
  /** As base64, which is what the providers count. */
  size: number;
  /** What its first bytes say, which a provider holds against the declared type. */
  mediaType?: string;
  /** The longer side in pixels, or 0. */
  side: number;
}

/** The strictest of the providers' limits, so that a step suits them all. */
const IMAGE_LIMITS = {
  size: 5 * 1024 * 1024,
  side: 8000,
  count: 100,
  /** With more than `few`, no picture may be over `sideOfMany`. */
  few: 20,
  sideOfMany: 2000,
  total: 20 * 1024 * 1024,
};

function longerSide(bytes: Buffer): number {
  try {
    const { width = 0, height = 0 } = imageMeta(bytes);
    return Math.max(width, height);
  } catch {
    // A header that cannot be read is the provider's to judge.
    return 0;
  }
}

export function bytesOf(part: MediaPart, blobs: Blobs): Buffer | undefined {
  if (part.blob !== undefined) return blobs(part.blob);
  return part.data === undefined ? undefined : Buffer.from(part.data, "base64");
}

export function measure(bytes: Buffer | undefined): Media {
  if (!bytes) return { size: 0, side: 0 };
  const mediaType = imageTypeOf(bytes);
  return { size: Math.ceil(bytes.length / 3) * 4, mediaType, side: mediaType ? longerSide(bytes) : 0 };
}

export function isOversized({ type }: MediaPart, { size, side }: Media): boolean {
  return type === "image" ? size > IMAGE_LIMITS.size || side > IMAGE_LIMITS.side : size > IMAGE_LIMITS.total;
}

/** Whether these could not go in one request or, with a `share` under 1, in that much of one. */
export function isCrowded(all: readonly Media[], share = 1): boolean {
  const most = all.some(({ side }) => side > IMAGE_LIMITS.sideOfMany) ? IMAGE_LIMITS.few : IMAGE_LIMITS.count;
  return (
    all.length > most * share || all.reduce((sum, { size }) => sum + size, 0) > IMAGE_LIMITS.total * share
  );
}
