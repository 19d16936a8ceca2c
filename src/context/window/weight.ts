/** Estimates the tokens of a request: four bytes for each token, and a flat rate for a picture or a file. */
import type { Part } from "../../model/message.js";
import type { Step } from "../../model/step.js";
import type { WindowEntry } from "../entry.js";
import { argumentsText } from "../references.js";
import { leadText, shown, type Window } from "./window.js";

const MEDIA_TOKENS = 1600;
/** The overhead of one part: its role, ids and punctuation. */
const FRAME_TOKENS = 12;

/** Estimates a text's tokens. JSON escaping doubles line breaks and quotes, where tokenizers split. */
export const textTokens = (text: string): number => Math.ceil(Buffer.byteLength(JSON.stringify(text)) / 4);

function bodyTokens(part: Part): number {
  switch (part.type) {
    case "text":
    case "reasoning":
      return textTokens(part.text);
    case "tool_call":
      return FRAME_TOKENS + textTokens(part.name + argumentsText(part));
    case "tool_result":
      return tokensOf(part.content);
    case "image":
    case "file":
      return MEDIA_TOKENS;
    default:
      return textTokens(JSON.stringify(part.data) ?? "");
  }
}

export const tokensOf = (parts: readonly Part[]): number =>
  parts.reduce((sum, part) => sum + FRAME_TOKENS + bodyTokens(part), 0);

const fixedTokens = (step: Step): number =>
  textTokens(leadText(step) + JSON.stringify(step.setup)) +
  tokensOf(step.instructions.flatMap(({ content }) => content));

const entryTokens = (entry: WindowEntry, step: Step, reasons: boolean): number =>
  tokensOf(shown(entry, step).content.filter((part) => reasons || part.type !== "reasoning"));

/** Estimates the window's tokens. The total is cached, so each entry is counted once until the next step. */
export function tokensIn(window: Window): number {
  const { step, entries, cutAt, weighed = { entries: 0, tokens: fixedTokens(step) } } = window;
  let { tokens } = weighed;
  for (const entry of entries.slice(weighed.entries))
    tokens += entryTokens(entry, step, entry.seq > cutAt && !entry.imported);
  window.weighed = { entries: entries.length, tokens };
  return tokens;
}

/** Estimates the tokens that the window would have just after `step`. */
export const tokensUnder = ({ entries }: Window, step: Step): number =>
  entries.reduce(
    (tokens, entry) => tokens + (entry.seq >= step.from ? entryTokens(entry, step, false) : 0),
    fixedTokens(step),
  );

/**
 * Returns how many more tokens the provider counted than turnlog estimates. The estimate is too low if, for
 * example, the tool definitions were not recorded or the text is not in Latin script. `now` is the excess at
 * the latest reply. `lasting` is the excess that survives a compaction: it is measured at the first reply
 * after one, and is 0 if there has been none.
 */
export function excessTokens(window: Window): { now: number; lasting: number } {
  const { entries, step, cutAt } = window;
  const isCounted = ({ seq, reported }: WindowEntry) => seq > cutAt && reported !== undefined;
  const excessAt = (index: number) => {
    const since = entries
      .slice(index + 1)
      .reduce((sum, entry) => sum + entryTokens(entry, step, !entry.imported), 0);
    return Math.max(0, (entries[index]?.reported ?? 0) - (tokensIn(window) - since));
  };
  const first = entries.findIndex(isCounted);
  const last = entries.findLastIndex(isCounted);
  if (last < 0) return { now: 0, lasting: 0 };
  return { now: excessAt(last), lasting: step.compaction === undefined ? 0 : excessAt(first) };
}
