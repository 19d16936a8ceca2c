/** Carrying a session over to another agent, as a new session there. */

import { randomUUID } from "node:crypto";
import { agentById } from "../agents/registry.js";
import type { Written } from "../agents/writer.js";
import { TurnlogError } from "../model/errors.js";
import type { Message } from "../model/message.js";
import type { Summary } from "../model/summary.js";
import { portableHandoff, wholeHistory } from "../projection/handoff.js";
import { asAppended } from "../projection/restore.js";
import { portableMessages, tailStart, withoutPreamble } from "./conversation.js";
import type { Destination } from "./restore.js";

export interface Conversion {
  written: Written;
  messages: Message[];
  /** How many earlier messages a handoff stands in for. */
  summarized: number;
}

/** In a tag, so that agents and turnlog take it for the host's words, and title the session by the first prompt. */
function opening({ id, source }: Summary, handoff: string | undefined): string {
  const origin = agentById(source)?.name ?? "another agent";
  const note = `This conversation began in ${origin}, and was carried over from turnlog's session ${id}. Its earlier tool calls were to that agent's tools: go on with your own. Files may have changed since.`;
  return ["<turnlog_origin>", note, handoff, "</turnlog_origin>"].filter(Boolean).join("\n\n");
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
  const messages = portableMessages(entries.slice(start), opening(session, handoff), history.blobs);
  // Its messages are a millisecond apart, and none may lie in the future.
  const createdAt = new Date(host.now.getTime() - 4 * messages.length - 1000);
  const id = writer.newId?.(createdAt) ?? randomUUID();
  return {
    written: { id, workdir, createdAt, title: session.name ?? session.title ?? session.id },
    messages,
    summarized: start,
  };
}
