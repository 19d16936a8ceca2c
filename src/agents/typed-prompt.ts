import type { Message } from "../model/message.js";

/**
 * Tells what a person typed from what the host put in their mouth. `typedPart` gives the share of one
 * text that was typed, which may be none of it.
 */
export function markTyped(message: Message, typedPart: (text: string) => string | undefined): void {
  const texts = message.content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const typed = texts.flatMap((text) => typedPart(text) ?? []);
  if (texts.length > 0 && typed.length === 0 && texts.length === message.content.length)
    message.voice = "injected";
  else if (typed.join("\n") !== texts.join("\n")) message.typed = typed.join("\n");
}
