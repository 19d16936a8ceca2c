/** HTML that is escaped by construction: a string becomes markup only through `html` or `new Markup`. */

import { imageTypeOf, type MediaPart } from "../../../model/message.js";
import type { Copy } from "../copy.js";
import { visible } from "../labels.js";

export const MAX_IMAGE_BYTES = 8 * 1024 * 1024;

export const SHOWN_URL_CHARS = 200;

export const isEmbedded = (bytes: Buffer): boolean =>
  bytes.length <= MAX_IMAGE_BYTES && imageTypeOf(bytes) !== undefined;

/** Embeds a stored image if `isEmbedded` allows. All else is only described, so the page fetches nothing. */
export function media(part: MediaPart, blob: Copy["blob"]): Markup {
  const bytes = part.blob ? blob(part.blob) : Buffer.from(part.data ?? "", "base64");
  const format = typeof bytes === "string" ? undefined : imageTypeOf(bytes);
  if (typeof bytes !== "string" && isEmbedded(bytes)) {
    return html`<img alt="An image from the session" src="data:${format};base64,${bytes.toString("base64")}">`;
  }
  const why = typeof bytes === "string" ? bytes : format && "too large";
  const facts = [part.mediaType ?? part.type, part.url?.slice(0, SHOWN_URL_CHARS), why]
    .filter(Boolean)
    .join(", ");
  return html`<p class="attachment">Not shown: ${facts}</p>`;
}

export class Markup {
  readonly source: string;

  /** `source` is trusted: pass only HTML that is already escaped. */
  constructor(source: string) {
    this.source = source;
  }
}

type Content = Markup | string | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const CHARACTERS: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&#x27;": "'",
};

/** Returns the text of markup that has no tags, as `html` or the highlighter escaped it. */
export const unescaped = (source: string): string =>
  source.replace(/&(?:amp|lt|gt|quot|#x27);/g, (entity) => CHARACTERS[entity] ?? "");

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join("");
  if (content === undefined || content === null || content === false) return "";
  return visible(String(content)).replace(/[&<>"]/g, (char) => ENTITIES[char] ?? "");
}

/** A template tag that escapes its values. Attributes must use double quotes, since `'` is not escaped. */
export const html = (template: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(template.map((text, index) => text + sourceOf(values[index])).join(""));
