/** Splits a history into rounds: one reply of the model, then every message before its next reply. */
import { type Part, textPart } from "../../model/message.js";
import { has, partsOf, sameResponse, type WindowEntry } from "../entry.js";
import { argumentsText } from "../references.js";

export interface Round {
  /** The messages that make up the reply. Empty in the first round, which has what precedes any reply. */
  reply: WindowEntry[];
  after: WindowEntry[];
}

/** Whether a message has no response id and no reasoning, so nothing shows that it had its own request. */
export const isBare = (entry: WindowEntry): boolean =>
  entry.responseId === undefined && !has(entry, "reasoning");

/** Fixes misplaced parts. A call outside a reply becomes text. A result in a reply gets a tool message. */
function inRole(entry: WindowEntry): WindowEntry[] {
  if (entry.role !== "assistant") {
    const told = (part: Part) =>
      part.type === "tool_call" ? textPart(`[Called ${part.name} with ${argumentsText(part)}]`) : part;
    return [has(entry, "tool_call") ? { ...entry, content: entry.content.map(told) } : entry];
  }
  if (!has(entry, "tool_result")) return [entry];
  const content = entry.content.filter((part) => part.type !== "tool_result");
  return [
    { ...entry, content },
    { ...entry, role: "tool", content: partsOf(entry, "tool_result") },
  ];
}

/** Whether a call of `reply` gets its result only after the run of assistant messages starting at `index`. */
function isAnsweredLater(reply: WindowEntry[], entries: WindowEntry[], index: number): boolean {
  const ids = new Set(reply.flatMap((entry) => partsOf(entry, "tool_call")).map(({ id }) => id));
  let at = index;
  for (; ids.size > 0 && entries[at]?.role === "assistant"; at++)
    for (const { id } of partsOf(entries[at] as WindowEntry, "tool_call")) ids.delete(id);
  for (let entry = entries[at]; ids.size > 0 && entry && entry.role !== "assistant"; entry = entries[++at])
    if (partsOf(entry, "tool_result").some(({ callId }) => ids.has(callId))) return true;
  return false;
}

/**
 * Groups a history into rounds. A new reply closes the previous round, because the model had already been
 * sent that round when it wrote the reply. But the pieces of an imported reply stay in one round,
 * even with tool results between them: Claude Code runs calls while the reply is still streaming.
 */
export function roundsOf(history: readonly WindowEntry[]): Round[] {
  const entries = history.flatMap(inRole);
  let round: Round = { reply: [], after: [] };
  const rounds = [round];
  for (const [index, entry] of entries.entries()) {
    if (entry.role !== "assistant") {
      round.after.push(entry);
      continue;
    }
    const same = sameResponse(round.reply.at(-1), entry);
    const joins =
      round.after.length === 0
        ? same || (isBare(entry) && isAnsweredLater(round.reply, entries, index))
        : same && entry.imported && entry.responseId !== undefined;
    if (!joins) {
      round = { reply: [], after: [] };
      rounds.push(round);
    }
    round.reply.push(entry);
  }
  return rounds;
}
