/** Separates the text that a person typed from the markup that their agent (the host) wrapped around it. */
import type { Message } from "../model/message.js";
import { isHostMarkup } from "./reader.js";

/** Matches a host's opening tag: `skill`, or a name with `-` or `_`, which standard HTML tags lack. */
const OPENING_TAG = /^\s*<([a-z]+[-_][\w-]+|skill)(?:\s[^<>]*)?>/;
/** Matches a block that turnlog injected. The match is greedy, as the block may quote its own tags. */
const OWN_BLOCK = /^\s*<(turnlog_(?:origin|recall))>[\s\S]*<\/\1>\s*$/;
/** Codex puts this heading between its list of attached files and editor state, and the typed prompt. */
const REQUEST_HEADING = /^## My request(?: for Codex)?:/gm;
const MAX_BLOCKS = 50;

/** Returns the length of the host's tagged block at the start of `text`, or 0. Blocks may nest. */
function blockLength(text: string): number {
  const name = OPENING_TAG.exec(text)?.[1];
  if (!name) return 0;
  let depth = 0;
  let end = 0;
  for (const tag of text.matchAll(new RegExp(`</${name}>|<${name}[\\s>]`, "g"))) {
    if (tag[0].startsWith("</")) {
      if (--depth <= 0) end = tag.index + tag[0].length;
    } else if (end > 0) break;
    else depth++;
  }
  return end;
}

function stripLeadingBlocks(text: string): string {
  let rest = text;
  for (let count = 0; count < MAX_BLOCKS; count++) {
    const length = blockLength(rest);
    if (length === 0) break;
    rest = rest.slice(length).trim();
  }
  return rest;
}

/** Strips the host's tagged blocks from the end of a prompt, where they start on lines of their own. */
function stripTrailingBlocks(text: string): string {
  const starts = Array.from(text.matchAll(/\n<[a-z]/g), ({ index }) => index).slice(0, MAX_BLOCKS);
  const end = starts.find((start) => stripLeadingBlocks(text.slice(start)) === "");
  return text.slice(0, end).trim();
}

/** Returns the part of a prompt that the person typed, or undefined if the host wrote all of it. */
export function typedPrompt(text: string): string | undefined {
  if (OWN_BLOCK.test(text)) return undefined;
  const rest = stripLeadingBlocks(text);
  if ((rest === "" && text !== "") || isHostMarkup(rest)) return undefined;
  const typed = rest === text ? text : stripTrailingBlocks(rest);
  const heading = /^\s*# /.test(typed) ? Array.from(typed.matchAll(REQUEST_HEADING)).at(-1) : undefined;
  return heading ? typed.slice(heading.index + heading[0].length).trim() : typed;
}

/**
 * Marks a user message that contains the host's text. If the host wrote all of it, `voice` becomes
 * `injected`. Otherwise `typed` gets the person's text, which `typedPart` extracts from each text part.
 */
export function markTyped(message: Message, typedPart = typedPrompt): void {
  const texts = message.content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const typed = texts.flatMap((text) => typedPart(text) ?? []);
  if (texts.length > 0 && typed.length === 0 && texts.length === message.content.length)
    message.voice = "injected";
  else if (typed.join("\n") !== texts.join("\n")) message.typed = typed.join("\n");
}
