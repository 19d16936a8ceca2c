/** Masks secrets in a finished page or fragment, whichever view made it. */
import { unescape as percentDecoded } from "node:querystring";
import type { Masker } from "../api/store.js";
import { html, unescaped } from "../operations/export/html/markup.js";

/** Matches a tag, or the text between tags. Views escape all text, so `<`, `>` and `"` are always markup. */
const TEXT_OR_TAG = /<[^<>]*>|[^<]+/g;
const ATTRIBUTE = /([\w-]+)="([^"]*)"/g;
/** Attributes that are never masked, because they contain only page structure or image data. */
const STRUCTURAL =
  /^(?:class|id|src|type|name|role|method|list|data-(?:generation|revision|stamp|after|until))$/;
const ADDRESS = /^(?:href|action|data-updates)$/;

export class SiteMasking {
  readonly #masker: Masker;
  /**
   * Maps each query or form value that holds a secret to the masked alias shown in its place. Links and forms
   * still work, because `original` turns the alias back into the value.
   */
  readonly #aliases = new Map<string, string>();
  readonly #originals = new Map<string, string>();

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  /** Resolves an alias in a request parameter back to the unmasked value. */
  original(parameter: string): string {
    return this.#originals.get(parameter) ?? parameter;
  }

  /** Returns a masked copy of `response`. */
  async response(response: Response): Promise<Response> {
    if (!response.body) return response;
    return new Response(this.#markup(await response.text()), response);
  }

  #markup(source: string): string {
    // Cache the results: highlighted code has many short pieces of text, and most of them repeat.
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
    // Decode first: the value may itself be a URL, in which `%2F` would hide the start of a secret.
    const decoded = percentDecoded(value);
    const masked = this.#masker.text(decoded);
    if (masked === decoded || this.#originals.has(value)) return value;
    const alias = this.#aliases.get(value) ?? `${masked} (${this.#aliases.size + 1})`;
    this.#aliases.set(value, alias);
    this.#originals.set(alias, value);
    return alias;
  }
}
