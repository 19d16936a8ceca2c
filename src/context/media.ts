/** Measures pictures and files, and checks them against the providers' limits for one request. */

import { imageMeta } from "image-meta";
import { imageTypeOf, type MediaPart } from "../model/message.js";
import type { Blobs } from "../sessions/record-source.js";

export interface Media {
  /** The length in base64, which is the size that providers limit. */
  size: number;
  /** The image type detected from the first bytes. Providers reject a declared type that differs. */
  mediaType?: string;
  /** The longer side in pixels, or 0. */
  side: number;
}

/** The strictest of all providers' limits, so that the same history can be sent to any of them. */
const IMAGE_LIMITS = {
  size: 5 * 1024 * 1024,
  side: 8000,
  count: 100,
  /** The most pictures in a request if any of them has a side of over `sideOfMany` pixels. */
  few: 20,
  sideOfMany: 2000,
  total: 20 * 1024 * 1024,
};

function longerSide(bytes: Buffer): number {
  try {
    const { width = 0, height = 0 } = imageMeta(bytes);
    return Math.max(width, height);
  } catch {
    // If the header is unreadable, leave it to the provider to accept or reject the picture.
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

/** Whether the media exceed the count or size limit of one request, with the limits scaled by `share`. */
export function isCrowded(all: readonly Media[], share = 1): boolean {
  const most = all.some(({ side }) => side > IMAGE_LIMITS.sideOfMany) ? IMAGE_LIMITS.few : IMAGE_LIMITS.count;
  return (
    all.length > most * share || all.reduce((sum, { size }) => sum + size, 0) > IMAGE_LIMITS.total * share
  );
}
