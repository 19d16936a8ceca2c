/** Converts a session's history into a new session for another agent. */

import { randomUUID } from "node:crypto";
import { agentById } from "../../agents/registry.js";
import type { SessionToWrite } from "../../agents/writer.js";
import type { WindowEntry } from "../../context/entry.js";
import { portableHandoff, wholeHistory } from "../../context/handoff.js";
import { summarizeOtherSide } from "../../context/other-side.js";
import { project } from "../../context/project.js";
import { isCommon, joined } from "../../context/renderers/parts.js";
import type { Renderer } from "../../context/repairs/target.js";
import { asAppended } from "../../context/restore.js";
import { tokensOf } from "../../context/window/weight.js";
import { addEntry, emptyWindow, FIRST_STEP, type Window } from "../../context/window/window.js";
import { TurnlogError } from "../../model/errors.js";
import { type Message, opensTurn, type Part, textPart } from "../../model/message.js";
import type { Summary } from "../../model/summary.js";
import type { Blobs } from "../../sessions/record-source.js";
import type { Destination } from "./catch-up.js";

export interface Conversion {
  written: SessionToWrite;
  messages: Message[];
  /** How many earlier messages were replaced by a handoff (a summary). */
  summarized: number;
}

/** The share of the token budget left for recent messages when a summary replaces the earlier ones. */
const TAIL_SHARE = 0.6;

/** Renders history for any agent: paired calls, portable ids and names, and nothing provider-specific. */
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

/** Removes system messages, and all before the first prompt or reply. The target agent adds its own. */
function withoutPreamble(window: Window): WindowEntry[] {
  const first = window.entries.findIndex((entry) => entry.role === "assistant" || opensTurn(entry));
  return window.entries.slice(Math.max(0, first)).filter(({ role }) => role !== "system");
}

/**
 * Returns the index of the first message to keep: 0 if all fit within `budget`. Otherwise the kept messages
 * start at a prompt or, if no prompt fits, at a reply. If neither fits, none is kept.
 */
function tailStart(entries: WindowEntry[], budget: number): number {
  const weights = entries.map(({ content }) => tokensOf(content.filter(({ type }) => type !== "reasoning")));
  if (weights.reduce((sum, tokens) => sum + tokens, 0) <= budget) return 0;
  let start = entries.length;
  let left = budget * TAIL_SHARE;
  while (start > 0 && (weights[start - 1] ?? 0) <= left) left -= weights[--start] ?? 0;
  const tail = entries.slice(start);
  const opensReply = (entry: Message, index: number) =>
    entry.role === "assistant" && entries[start + index - 1]?.role !== "assistant";
  const offset = [tail.findIndex(opensTurn), tail.findIndex(opensReply)].find((index) => index >= 0);
  return start + (offset ?? tail.length);
}

/** Renders `entries` as portable messages, with `opening` at the start of the first prompt. */
function portableMessages(entries: WindowEntry[], opening: string, blobs: Blobs): Message[] {
  const window = emptyWindow(FIRST_STEP, blobs);
  addEntry(window, { role: "user", content: [textPart(opening)], seq: 0, stored: 0, imported: true });
  for (const entry of entries) addEntry(window, entry);
  return project(window, PORTABLE, blobs, { omitReasoning: true, openEnded: true }).request;
}

/**
 * Builds the note that says where the conversation came from. The `<turnlog_origin>` tag marks the note as
 * injected text, so that it does not become the session's title.
 */
function opening({ id, source }: Summary, summaries: (string | undefined)[]): string {
  const origin = agentById(source)?.name ?? "another agent";
  const note = `This conversation began in ${origin}, and was carried over from turnlog's session ${id}. Its earlier tool calls were to that agent's tools: go on with your own. Files may have changed since.`;
  return ["<turnlog_origin>", note, ...summaries, "</turnlog_origin>"].filter(Boolean).join("\n\n");
}

export async function planConversion(
  { context, writer, host, workdir }: Destination,
  session: Summary,
): Promise<Conversion> {
  const history = await wholeHistory(context, session);
  const entries = withoutPreamble(history.window).map((entry) => asAppended(entry, history.blobs));
  if (entries.length === 0)
    throw new TurnlogError("not_found", `Session ${session.id} has no messages to carry over.`);
  const start = tailStart(entries, writer.budget);
  const { pins } = history.window.step;
  const handoff =
    start > 0
      ? await portableHandoff(context, session, history, entries[start]?.seq)
      : pins.map(({ text }) => text).join("\n\n");
  const messages = portableMessages(
    entries.slice(start),
    opening(session, [handoff, summarizeOtherSide(context.home, session)]),
    history.blobs,
  );
  // Backdate the session: its messages are timed a millisecond apart, and none may be in the future.
  const createdAt = new Date(host.now.getTime() - 4 * messages.length - 1000);
  const id = writer.newId?.(createdAt) ?? randomUUID();
  return {
    written: { id, workdir, createdAt, title: session.name ?? session.title ?? session.id },
    messages,
    summarized: start,
  };
}
