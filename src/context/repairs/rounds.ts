/** A history as rounds: one reply of the model's, then all that came before it spoke again. */
import { type Part, textPart } from "../../model/message.js";
import { has, partsOf, sameResponse, type WindowEntry } from "../entry.js";
import { argumentsText } from "../references.js";

export interface Round {
  /** Empty in a history's first round, if the user begins. */
  reply: WindowEntry[];
  after: WindowEntry[];
}

/** Whether nothing shows that a message was the answer to a request of its own. */
export const isBare = (entry: WindowEntry): boolean =>
  entry.responseId === undefined && !has(entry, "reasoning");

/** turnlog's own shape allows any part in any role. Only the model calls, and it never answers itself. */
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

/** Whether the messages after the model's run at `index` answer a call of `reply`. */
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
 * Once the model has spoken again, a round is closed: that reply was made from the round as it was then
 * sent. Only an imported reply reaches across results, since Claude Code runs calls while it still streams.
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
