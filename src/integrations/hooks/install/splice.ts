/**
 * Adding to and taking from JSON with comments, and touching nothing else. jsonc-parser's own `modify`
 * reformats the neighbouring lines, and drops the comments before what it removes.
 */
import { createScanner, type Node } from "jsonc-parser";

const endOf = (node: Node) => node.offset + node.length;
const cut = (text: string, from: number, to: number, put = "") => text.slice(0, from) + put + text.slice(to);

/** Where the comma after a node is, if it has one. Comments may come between. */
function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

const styleOf = (text: string) => ({
  step: /^([ \t]+)"/m.exec(text)?.[1] ?? "  ",
  newline: text.includes("\r\n") ? "\r\n" : "\n",
});

function render(text: string, value: unknown, indent: string): string {
  const { step, newline } = styleOf(text);
  return JSON.stringify(value, null, step).replaceAll("\n", newline + indent);
}

export const replaceNode = (text: string, node: Node, value: unknown): string =>
  cut(text, node.offset, endOf(node), render(text, value, indentAt(text, node.offset)));

/** Adds a last item to an array or, with `key`, a last property to an object. */
export function appendTo(text: string, container: Node, value: unknown, key?: string): string {
  const { step, newline } = styleOf(text);
  const last = container.children?.at(-1);
  const trailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  const close = endOf(container) - 1;
  const at = text.slice(0, close).trimEnd().length;
  const isOpen = text.slice(at, close).includes("\n");
  const outer = indentAt(text, container.offset);

  const name = key === undefined ? "" : `${JSON.stringify(key)}: `;
  const item =
    last && !isOpen
      ? ` ${name}${JSON.stringify(value)}`
      : `${newline}${outer}${step}${name}${render(text, value, outer + step)}${isOpen ? "" : newline + outer}`;
  const added = cut(text, at, at, trailingComma ? `${item},` : item);
  return last && !trailingComma ? cut(added, endOf(last), endOf(last), ",") : added;
}

/** Whether a container has nothing in it, not even a comment. */
export const isBare = (text: string, container: Node): boolean =>
  text.slice(container.offset + 1, endOf(container) - 1).trim() === "";

const without = (text: string, comma: number | undefined, from: number, to: number) =>
  comma === undefined ? text.slice(from, to) : text.slice(from, comma) + text.slice(comma + 1, to);

/** Removes an item or a property, as `appendTo` would have added it. */
export function removeNode(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const own = commaAfter(text, node);
  const earlier = own === undefined && previous ? commaAfter(text, previous) : undefined;
  const before = without(text, earlier, 0, node.offset);
  const after = without(text, own, endOf(node), text.length);
  if (before.trimEnd().length - 1 === node.parent?.offset && /^\s*[\]}]/.test(after))
    return before.trimEnd() + after.trimStart();
  // A line break stays if more follows on this line, which a comment on the line before would swallow.
  return (/^[ \t]*\r?\n/.test(after) ? before.trimEnd() : before.replace(/[ \t]+$/, "")) + after;
}
