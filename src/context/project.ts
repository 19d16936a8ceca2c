/** Builds a provider's request from a window (the messages still sent), and explains what was changed. */

import { isObject, type Json } from "../model/json.js";
import type { Part } from "../model/message.js";
import type { Pin } from "../model/step.js";
import type { Blobs } from "../sessions/record-source.js";
import { has, type WindowEntry } from "./entry.js";
import { forTarget, isOwn, type RepairState, sendableParts } from "./repairs/content.js";
import { repairHistory, userSays } from "./repairs/repair.js";
import type { Renderer, RenderOptions, Repair, Sendable } from "./repairs/target.js";
import { openingOf } from "./window/cuts.js";
import { tokensIn } from "./window/weight.js";
import { type Break, leadText, type Stubbed, shown, type Window } from "./window/window.js";

export interface Explanation {
  /** The estimated size of the request, including the recorded system prompt and tools. */
  tokens: number;
  /** The `seq` of each message in the request, and the number of turns that begin among those messages. */
  kept: { messages: number[]; turns: number };
  stubbed: Stubbed[];
  /** Counts what a summary replaced (all `before` that `seq`), and the replies whose reasoning was cut. */
  dropped: { messages: number; turns: number; before: number | null; reasoning: number };
  repaired: Repair[];
  pins: Pin[];
  /** The last record that changed messages already sent to the model, or null if there is none. */
  lastBreak: Break | null;
}

export interface Projection<Request> {
  request: Request;
  explanation: Explanation;
}

export interface Projecting extends RenderOptions {
  openEnded?: boolean;
}

/** Deep-copies a value, dropping undefined fields and replacing unpaired surrogates. */
function outgoing(value: Json | undefined): Json {
  if (typeof value === "string") return value.toWellFormed();
  if (Array.isArray(value)) return value.map(outgoing);
  if (!isObject(value)) return value ?? null;
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(fields.map(([key, item]) => [key.toWellFormed(), outgoing(item)]));
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  return (
    typeof value !== "object" ||
    value === null ||
    Object.entries(value).every(([key, item]) => key.isWellFormed() && isWellFormed(item))
  );
}

/** Marks a JSON result that was moved to a blob as text, since only a text excerpt of it remains. */
function excerptAsText(part: Part): Part {
  const wasData = part.type === "tool_result" && part.artifact && part.shape === "json";
  return wasData ? { ...part, shape: "string" } : part;
}

export function project<Request>(
  window: Window,
  target: Renderer<Request>,
  blobs: Blobs,
  options: Projecting,
): Projection<Request> {
  const { step, entries, cutAt } = window;
  const stubbed: Stubbed[] = [];
  const repaired: Repair[] = [];
  const job: RepairState = {
    target,
    blobs,
    note: (seq, kind, detail) => repaired.push({ seq, kind, detail }),
    sendsReasoning: (seq) => seq > cutAt && !options.omitReasoning,
    ids: new Set(),
    media: [],
  };

  const first = openingOf(window);
  const carried = step.instructions.map(
    (message): WindowEntry => ({ ...message, seq: 0, stored: 0, imported: false }),
  );
  const opening = [...carried, ...first].flatMap((given): Sendable[] => {
    const entry = forTarget(given, target);
    const content = sendableParts(entry.content, entry, job).filter(({ type }) => type === "text");
    return content.length > 0 ? [{ ...entry, content, own: isOwn(entry, target) }] : [];
  });
  const history = entries.slice(first.length).map((entry) => {
    const seen = shown(entry, step, (stub) => stubbed.push(stub));
    const content = seen.content.map(excerptAsText);
    if (isWellFormed(content)) return { ...seen, content };
    job.note(entry.seq, "text", "half of a character was replaced");
    // Repair before rendering: in arguments sent as JSON text, a lone surrogate would hide as an escape.
    return { ...seen, content: outgoing(content as unknown as Json) as unknown as Part[] };
  });
  const lead = leadText(step);
  const messages = repairHistory(lead === "" ? [] : [userSays(lead)], history, job, options.openEnded);
  const request = target.render({ setup: step.setup, opening, messages }, options);

  const reasoning = entries.filter(
    (entry) => has(entry, "reasoning") && !job.sendsReasoning(entry.seq),
  ).length;
  return {
    request: outgoing(request as Json) as Request,
    explanation: {
      tokens: tokensIn(window),
      kept: { messages: entries.map(({ seq }) => seq), turns: window.load.turns },
      stubbed,
      dropped: {
        messages: step.recap.messages,
        turns: step.recap.turns,
        before: step.from || null,
        reasoning,
      },
      repaired: repaired.sort((a, b) => a.seq - b.seq),
      pins: step.pins.map((pin) => ({ ...pin })),
      lastBreak: window.lastBreak ?? null,
    },
  };
}
