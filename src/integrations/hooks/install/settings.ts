/**
 * turnlog's entries in the settings of Claude Code, Codex and Gemini CLI, which share one shape:
 *
 *     { "hooks": { EVENT: [ { "matcher": …, "hooks": [ { "type": "command", "command": …, "timeout": … } ] } ] } }
 *                           └ group                    └ handler
 *
 * Cursor's file is flat: an event lists its handlers directly, and each handler has its own matcher.
 */
import { isDeepStrictEqual } from "node:util";
import {
  createScanner,
  findNodeAtLocation,
  getNodePath,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { TurnlogError } from "../../../model/errors.js";
import { countLines } from "../../../model/text.js";

/** turnlog's hook group for each event name. */
export type Groups = Record<string, object>;

// The helpers below edit JSON with comments, and leave all other text untouched. jsonc-parser's own `modify`
// reformats the neighbouring lines, and drops the comments before a removed node.

const endOf = (node: Node) => node.offset + node.length;
const cut = (text: string, from: number, to: number, put = "") => text.slice(0, from) + put + text.slice(to);

/** Returns the offset of the comma after a node, if there is one. Comments in between are skipped. */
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

/** Removes an item or a property, with its comma and the white space before it. */
export function removeNode(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const own = commaAfter(text, node);
  const earlier = own === undefined && previous ? commaAfter(text, previous) : undefined;
  const before = without(text, earlier, 0, node.offset);
  const after = without(text, own, endOf(node), text.length);
  if (before.trimEnd().length - 1 === node.parent?.offset && /^\s*[\]}]/.test(after))
    return before.trimEnd() + after.trimStart();
  // Keep the line break if more text follows, or a comment on the previous line would swallow that text.
  return (/^[ \t]*\r?\n/.test(after) ? before.trimEnd() : before.replace(/[ \t]+$/, "")) + after;
}

export const uneditable = (path: string, problem: string): TurnlogError =>
  new TurnlogError(
    "bad_config",
    `${path} ${problem}, so it was left alone. Fix the file, and run this again.`,
  );

/** Edits one settings file. The text is parsed again after each change, since node offsets shift. */
export class HookSettings {
  readonly #path: string;
  readonly #isOurs: (command: string, args: unknown) => boolean;
  readonly #isFlat: boolean;
  #text: string;
  #root: Node;

  constructor(
    path: string,
    text: string,
    isOurs: (command: string, args: unknown) => boolean,
    isFlat = false,
  ) {
    this.#path = path;
    this.#isFlat = isFlat;
    this.#isOurs = isOurs;
    this.#text = text;
    // A file that is empty, or only comments, has no settings yet.
    if (!parseTree(text) && /^\s*(?:\/[/*]|$)/.test(text))
      this.#text = `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}{}\n`;
    this.#root = this.#parse();
  }

  get text(): string {
    return this.#text;
  }

  valueAt(...path: string[]): unknown {
    return findNodeAtLocation(this.#root, path)?.value;
  }

  /** Returns the names of the empty lists of hooks, such as `hooks.Stop`, or `hooks` if it has no list. */
  emptyLists(): string[] {
    const hooks = findNodeAtLocation(this.#root, ["hooks"]);
    const lists = hooks?.children?.map(({ children }) => children?.[1]) ?? [];
    return [hooks, ...lists].flatMap((node) =>
      node?.children?.length === 0 ? getNodePath(node).join(".") : [],
    );
  }

  /** Adds a top-level setting, unless the file already has it. */
  setDefault(key: string, value: unknown): void {
    if (!findNodeAtLocation(this.#root, [key])) this.#change(appendTo(this.#text, this.#root, value, key));
  }

  /**
   * Makes `groups` the only turnlog entries in the file. An existing entry is updated in place, because Codex
   * remembers by position which hooks the user has trusted. The lists named in `kept` stay even if left empty.
   */
  set(groups: Groups, kept: string[] = []): void {
    for (let stray = this.#stray(groups); stray; stray = this.#stray(groups)) this.#remove(stray, kept);
    for (const [event, group] of Object.entries(groups)) this.#put(event, group);
  }

  #put(event: string, group: object): void {
    const hooks = this.#expect(["hooks"], "object");
    const list = this.#expect(["hooks", event], "array");
    const handler = list && this.#handlersIn(list)[0];
    const present = this.#isFlat ? handler : handler?.parent?.parent?.parent;
    if (!hooks) this.#change(appendTo(this.#text, this.#root, { [event]: [group] }, "hooks"));
    else if (!list) this.#change(appendTo(this.#text, hooks, [group], event));
    else if (!present) this.#change(appendTo(this.#text, list, group));
    else if (!isDeepStrictEqual(structuredClone(getNodeValue(present)), group))
      this.#change(replaceNode(this.#text, present, group));
  }

  #handlersIn(list: Node): Node[] {
    return (list.children ?? [])
      .flatMap((group) => (this.#isFlat ? group : (findNodeAtLocation(group, ["hooks"])?.children ?? [])))
      .filter((handler) => {
        const { command, args } = Object(getNodeValue(handler));
        return this.#isOurs(String(command), args);
      });
  }

  /** Finds a turnlog handler that is unwanted, is a duplicate, or shares its group with a user's handler. */
  #stray(groups: Groups): Node | undefined {
    return (findNodeAtLocation(this.#root, ["hooks"])?.children ?? []).flatMap(({ children = [] }) => {
      const [event, list] = children;
      const isKept = (handler: Node, index: number) =>
        index === 0 &&
        Object.hasOwn(groups, event?.value) &&
        (this.#isFlat || handler.parent?.children?.length === 1);
      return list?.type === "array" ? this.#handlersIn(list).filter((each, at) => !isKept(each, at)) : [];
    })[0];
  }

  /** Removes a handler, and then its group, its event and "hooks", if each is left empty. */
  #remove(handler: Node, kept: string[]): void {
    const [, event = "", group = 0] = getNodePath(handler);
    this.#change(removeNode(this.#text, handler));
    const groupPath = ["hooks", event, group];
    // A flat file has no groups, and is valid only with "hooks".
    const paths = this.#isFlat ? [["hooks", event]] : [groupPath, ["hooks", event], ["hooks"]];
    for (const path of paths) {
      const outer = findNodeAtLocation(this.#root, path);
      const inner = path === groupPath ? findNodeAtLocation(this.#root, [...path, "hooks"]) : outer;
      if (!inner || !outer || !isBare(this.#text, inner) || kept.includes(path.join("."))) return;
      this.#change(removeNode(this.#text, outer.parent?.type === "property" ? outer.parent : outer));
    }
  }

  #change(text: string): void {
    this.#text = text;
    this.#root = this.#parse();
  }

  #parse(): Node {
    const errors: ParseError[] = [];
    const root = parseTree(this.#text, errors, { allowTrailingComma: true });
    const [error] = errors;
    if (error) {
      const line = countLines(`${this.#text.slice(0, error.offset)}.`);
      throw uneditable(this.#path, `is not valid JSON at line ${line} (${printParseErrorCode(error.error)})`);
    }
    if (root?.type !== "object") throw uneditable(this.#path, "does not hold a JSON object");
    return root;
  }

  #expect(path: string[], type: "object" | "array"): Node | undefined {
    const node = findNodeAtLocation(this.#root, path);
    if (node && node.type !== type)
      throw uneditable(this.#path, `has a "${path.join(".")}" that is not an ${type}`);
    // With a duplicate key, the agent would read the second value while an edit changed the first.
    const named = node?.parent?.parent?.children?.filter(
      ({ children }) => children?.[0]?.value === path.at(-1),
    );
    if (named && named.length > 1) throw uneditable(this.#path, `has "${path.join(".")}" twice`);
    return node;
  }
}

/** Turns `recall` on in the text of turnlog's own config, which must be valid, and may be empty or only comments. */
export function withRecallOn(text = ""): string {
  const tree = parseTree(text, [], { allowTrailingComma: true, allowEmptyContent: true });
  if (!tree) return `${text}${text.trim() ? "\n" : ""}{\n  "recall": true\n}\n`;
  const setting = tree.children?.findLast((property) => property.children?.[0]?.value === "recall")
    ?.children?.[1];
  return setting ? replaceNode(text, setting, true) : appendTo(text, tree, true, "recall");
}
