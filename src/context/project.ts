/** From a window to a request, and the account of how. */
import { isObject, type Json } from "../model/json.js";
import type { Part } from "../model/message.js";
import type { Pin } from "../model/step.js";
import { has, type WindowEntry } from "./entry.js";
import type { Blobs } from "./media.js";
import { forTarget, isOwn, type Repairing, sendableParts } from "./repairs/content.js";
import { repairHistory, userSays } from "./repairs/repair.js";
import type { Renderer, RenderOptions, Repair, Sendable } from "./repairs/target.js";
import { openingOf } from "./window/cuts.js";
import { tokensIn } from "./window/weight.js";
import { type Break, leadText, type Stubbed, shown, type Window } from "./window/window.js";

export interface Explanation {
  /** An estimate, with the recorded system prompt and tools. */
  tokens: number;
  /** The `seq` of each message in the request, and the turns that begin among them. */
  kept: { messages: number[]; turns: number };
  stubbed: Stubbed[];
  /** What the digest stands in for, and how many replies lost their reasoning to a step. */
  dropped: { messages: number; turns: number; before: number | null; reasoning: number };
  repaired: Repair[];
  pins: Pin[];
  /** The last record that changed what had already been sent; null if none has. */
  lastBreak: Break | null;
}

export interface Projection<Request> {
  request: Request;
  explanation: Explanation;
}

export interface Projecting extends RenderOptions {
  openEnded?: boolean;
}

/** A copy that shares nothing with the window, with no undefined field and no half of a character. */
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

/** Data that was offloaded is now an envelope, which is text. */
function enveloped(part: Part): Part {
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
  const job: Repairing = {
    target,
    blobs,
    note: (seq, kind, detail) => repaired.push({ seq, kind, detail }),
    reasons: (seq) => seq > cutAt && !options.omitReasoning,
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
    const content = seen.content.map(enveloped);
    if (isWellFormed(content)) return { ...seen, content };
    job.note(entry.seq, "text", "half of a character was replaced");
    // Now, since some providers take arguments as JSON text, where it would hide as an escape.
    return { ...seen, content: outgoing(content as unknown as Json) as unknown as Part[] };
  });
  const lead = leadText(step);
  const messages = repairHistory(lead === "" ? [] : [userSays(lead)], history, job, options.openEnded);
  const request = target.render({ setup: step.setup, opening, messages }, options);

  const reasoning = entries.filter((entry) => has(entry, "reasoning") && !job.reasons(entry.seq)).length;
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
