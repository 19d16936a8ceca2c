/** Telling what a person typed from what their host wrapped it in. */
import type { Message } from "../model/message.js";
import { isHostMarkup } from "./reader.js";

/** A host's tag is `skill`, or has two words in its name, which those of HTML do not. */
const OPENING_TAG = /^\s*<([a-z]+[-_][\w-]+|skill)(?:\s[^<>]*)?>/;
/** What turnlog gives an agent may quote anything, its own tags included. */
const OWN_BLOCK = /^\s*<(turnlog_(?:origin|recall))>[\s\S]*<\/\1>\s*$/;
/** Codex lists attached files and the editor's state, and then has this heading. */
const REQUEST_HEADING = /^## My request(?: for Codex)?:/gm;
const MOST_BLOCKS = 50;

/** How long the block is that the text begins with, or 0. A block may hold others of its name. */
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

function afterBlocks(text: string): string {
  let rest = text;
  for (let count = 0; count < MOST_BLOCKS; count++) {
    const length = blockLength(rest);
    if (length === 0) break;
    rest = rest.slice(length).trim();
  }
  return rest;
}

/** A host that put blocks before a prompt may have put more after it, on lines of their own. */
function beforeBlocks(text: string): string {
  const starts = Array.from(text.matchAll(/\n<[a-z]/g), ({ index }) => index).slice(0, MOST_BLOCKS);
  return text
    .slice(
      0,
      starts.find((start) => afterBlocks(text.slice(start)) === ""),
    )
    .trim();
}

/** The share of a prompt that was typed, or nothing if all of it is the host's. */
export function typedPrompt(text: string): string | undefined {
  if (OWN_BLOCK.test(text)) return undefined;
  const rest = afterBlocks(text);
  if ((rest === "" && text !== "") || isHostMarkup(rest)) return undefined;
  const typed = rest === text ? text : beforeBlocks(rest);
  const heading = /^\s*# /.test(typed) ? Array.from(typed.matchAll(REQUEST_HEADING)).at(-1) : undefined;
  return heading ? typed.slice(heading.index + heading[0].length).trim() : typed;
}

/** Notes on a user's message who spoke. `typedPart` is for a host that has more ways to speak than `typedPrompt` knows. */
export function markTyped(message: Message, typedPart = typedPrompt): void {
  const texts = message.content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const typed = texts.flatMap((text) => typedPart(text) ?? []);
  if (texts.length > 0 && typed.length === 0 && texts.length === message.content.length)
    message.voice = "injected";
  else if (typed.join("\n") !== texts.join("\n")) message.typed = typed.join("\n");
}
