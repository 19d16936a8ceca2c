/** A session's history in a form that any agent can take up: paired calls, portable ids and names, and no reasoning. */

import { type Message, opensTurn, type Part, textPart } from "../model/message.js";
import type { WindowEntry } from "../projection/entry.js";
import type { Blobs } from "../projection/media.js";
import { project } from "../projection/project.js";
import { isCommon, joined } from "../projection/renderers/parts.js";
import type { Renderer } from "../projection/repairs/target.js";
import { tokensOf } from "../projection/window/weight.js";
import { addEntry, emptyWindow, FIRST_STEP, type Window } from "../projection/window/window.js";

/** The share of a budget that the recent messages get when a handoff stands in for the others. */
const TAIL_SHARE = 0.6;

/** No message is this renderer's own, so all that only one provider understands is left out. */
const PORTABLE: Renderer<Message[]> = {
  origin: "any agent",
  takesTurns: true,
  pairsByOrder: true,
  ownIds: /^$/,
  replays: () => false,
  takes: (media, { role }) =>
    role === "user" && media.type === "image" && media.url === undefined && isCommon(media),
  render: ({ messages }) =>
    joined(messages, (last, next) => last.role === next.role).map(({ role, content }) => ({
      role,
      content: content.map(withInput),
    })),
};

const withInput = (part: Part): Part =>
  part.type === "tool_call" ? { ...part, input: part.input ?? {}, rawInput: undefined } : part;

/** The target has its own instructions, and its own account of the machine. */
export function withoutPreamble(window: Window): WindowEntry[] {
  const first = window.entries.findIndex((entry) => entry.role === "assistant" || opensTurn(entry));
  return window.entries.slice(Math.max(0, first)).filter(({ role }) => role !== "system");
}

/** Where the messages that fit begin: at a prompt if one is near enough, and else at a reply. */
export function tailStart(entries: WindowEntry[], budget: number): number {
  const weights = entries.map(({ content }) => tokensOf(content.filter(({ type }) => type !== "reasoning")));
  if (weights.reduce((sum, tokens) => sum + tokens, 0) <= budget) return 0;
  let [start, left] = [entries.length, budget * TAIL_SHARE];
  while (start > 0 && (weights[start - 1] ?? 0) <= left) left -= weights[--start] ?? 0;
  const tail = entries.slice(start);
  const opensReply = (entry: Message, index: number) =>
    entry.role === "assistant" && entries[start + index - 1]?.role !== "assistant";
  const offset = [tail.findIndex(opensTurn), tail.findIndex(opensReply)].find((index) => index >= 0);
  return start + (offset ?? tail.length);
}

/** `opening` becomes the start of the first prompt. */
export function portableMessages(entries: WindowEntry[], opening: string, blobs: Blobs): Message[] {
  const window = emptyWindow(FIRST_STEP, blobs);
  addEntry(window, { role: "user", content: [textPart(opening)], seq: 0, stored: 0, imported: true });
  for (const entry of entries) addEntry(window, entry);
  return project(window, PORTABLE, blobs, { omitReasoning: true, openEnded: true }).request;
}
