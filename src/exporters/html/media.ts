import type { MediaPart } from "../../model/message.js";
import type { Copy } from "../copy.js";
import { html, type Markup } from "./markup.js";

export const MAX_IMAGE_BYTES = 8 * 1024 * 1024;

/** The bytes say what an image is, whatever its record claims. SVG is left out: it is a document, with scripts. */
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

export const SHOWN_URL_CHARS = 200;

function imageFormat(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 12);
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}

export const isEmbedded = (bytes: Buffer): boolean =>
  bytes.length <= MAX_IMAGE_BYTES && imageFormat(bytes) !== undefined;

/** An image that is stored is embedded. Anything else is only named, so the page never fetches. */
export function media(part: MediaPart, blob: Copy["blob"]): Markup {
  const bytes = part.blob ? blob(part.blob) : Buffer.from(part.data ?? "", "base64");
  const format = typeof bytes === "string" ? undefined : imageFormat(bytes);
  if (typeof bytes !== "string" && isEmbedded(bytes)) {
    return html`<img alt="An image from the session" src="data:image/${format};base64,${bytes.toString("base64")}">`;
  }
  const why = typeof bytes === "string" ? bytes : format && "too large";
  const facts = [part.mediaType ?? part.type, part.url?.slice(0, SHOWN_URL_CHARS), why]
    .filter(Boolean)
    .join(", ");
  return html`<p class="attachment">Not shown: ${facts}</p>`;
}
