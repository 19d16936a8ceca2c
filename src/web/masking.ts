/** Masks every page, fragment and event stream of the site on its way out, whichever view made it. */
import { unescape as percentDecoded } from "node:querystring";
import type { Masker } from "../api/store.js";
import { html } from "../operations/export/html/markup.js";

/** The text between tags, or an attribute with its name. Markup is escaped by construction, so `<`, `>` and `"` are never text. */
const TEXT_OR_TAG = /<[^<>]*>|[^<]+/g;
const ATTRIBUTE = /([\w-]+)="([^"]*)"/g;
/** These hold the page's own structure, or an image. */
const STRUCTURAL = /^(?:class|id|src|type|name|role|method|list)$/;
const ADDRESS = /^(?:href|action|data-(?:load|follow|fill))$/;
const CHARACTERS: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"' };

const unescaped = (source: string) =>
  source.replace(/&(?:amp|lt|gt|quot);/g, (entity) => CHARACTERS[entity] ?? "");

export class SiteMasking {
  readonly #masker: Masker;
  /** A link or a form must still lead to a file whose name holds a secret. It carries an alias, which only this server can resolve. */
  readonly #aliases = new Map<string, string>();
  readonly #originals = new Map<string, string>();

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  /** A request's parameter as it was before it was masked. */
  original(parameter: string): string {
    return this.#originals.get(parameter) ?? parameter;
  }

  /** An event stream is masked an event at a time. */
  async response(response: Response): Promise<Response> {
    if (!response.body) return response;
    if (!response.headers.get("Content-Type")?.startsWith("text/event-stream"))
      return new Response(this.#markup(await response.text()), response);
    const masking = new TransformStream<Uint8Array, Uint8Array>({
      transform: (event, stream) => stream.enqueue(Buffer.from(this.#markup(Buffer.from(event).toString()))),
    });
    return new Response(response.body.pipeThrough(masking), response);
  }

  #markup(source: string): string {
    // Highlighted code has many short pieces of text, and most of them repeat.
    const known = new Map<string, string>();
    return source.replace(TEXT_OR_TAG, (piece) => {
      const masked =
        known.get(piece) ??
        (piece.startsWith("<") ? this.#tag(piece) : this.#escaped(piece, this.#masker.text));
      known.set(piece, masked);
      return masked;
    });
  }

  #tag(tag: string): string {
    return tag.replace(ATTRIBUTE, (whole, name: string, value: string) => {
      if (STRUCTURAL.test(name)) return whole;
      const mask = (text: string) =>
        ADDRESS.test(name)
          ? this.#address(text)
          : name === "value"
            ? this.#alias(text)
            : this.#masker.text(text);
      return `${name}="${this.#escaped(value, mask)}"`;
    });
  }

  #escaped(source: string, mask: (text: string) => string): string {
    const text = unescaped(source);
    const masked = mask(text);
    return masked === text ? source : html`${masked}`.source;
  }

  #address(address: string): string {
    if (!address.startsWith("/")) return this.#masker.text(address);
    return address.replace(/(?<=[?&]\w{1,32}=)[^&#]+/g, (encoded) => {
      const value = new URLSearchParams(`value=${encoded}`).get("value") ?? "";
      const alias = this.#alias(value);
      return alias === value ? encoded : encodeURIComponent(alias);
    });
  }

  #alias(value: string): string {
    // A value may itself be an address, in which `%2F` would hide the start of a key.
    const decoded = percentDecoded(value);
    const masked = this.#masker.text(decoded);
    if (masked === decoded || this.#originals.has(value)) return value;
    const alias = this.#aliases.get(value) ?? `${masked} (${this.#aliases.size + 1})`;
    this.#aliases.set(value, alias);
    this.#originals.set(alias, value);
    return alias;
  }
}
