/** HTML that is escaped by construction: a string becomes markup only through `html` or `new Markup`. */
import { visible } from "../labels.js";

export class Markup {
  readonly source: string;

  /** For what a library has escaped already. */
  constructor(source: string) {
    this.source = source;
  }
}

type Content = Markup | string | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join("");
  if (content === undefined || content === null || content === false) return "";
  return visible(String(content)).replace(/[&<>"]/g, (char) => ENTITIES[char] ?? "");
}

/** Attributes are written in double quotes. */
export const html = (template: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(template.map((text, index) => text + sourceOf(values[index])).join(""));
