/**
 * Repairs any history so that a provider accepts it. Renderers then give it that API's shape. Repair of a
 * finished round (a reply and the messages up to the next reply) never depends on a later message.
 */
import { type Part, type ToolCallPart, type ToolResultPart, textPart } from "../../model/message.js";
import { has, partsOf, type WindowEntry } from "../entry.js";
import { missingResult, type Pair, pairsOf, sendableCall, strayParts } from "./calls.js";
import { forTarget, isOwn, type RepairState, sendableParts, sendableResult } from "./content.js";
import { isBare, type Round, roundsOf } from "./rounds.js";
import type { Sendable } from "./target.js";

export const userSays = (text: string): Sendable => ({ role: "user", content: [textPart(text)] });

const withoutReasoning = (entry: WindowEntry): WindowEntry => ({
  ...entry,
  content: entry.content.filter((part) => part.type !== "reasoning"),
});

/** Whether a reply's reasoning can be sent. It is sent whole or not at all, and never as the last part. */
function keepsReasoning(reply: WindowEntry[], job: RepairState): boolean {
  const thinking = reply.filter((entry) => has(entry, "reasoning"));
  const faults: [(entry: WindowEntry) => boolean, string][] = [
    [(entry) => !isOwn(entry, job.target), "it is another provider's, or another agent's"],
    [(entry) => !partsOf(entry, "reasoning").every(job.target.replays), "it has no signature"],
    [() => reply.at(-1)?.content.at(-1)?.type === "reasoning", "the reply was cut off after it"],
    [() => reply.some(({ content }) => content.length === 0), "what followed it was empty"],
  ];
  if (!thinking.every(({ seq }) => job.sendsReasoning(seq))) return false;
  const why = faults.find(([applies]) => thinking.some(applies))?.[1];
  if (why && thinking[0]) job.note(thinking[0].seq, "reasoning", `reasoning left out: ${why}`);
  return why === undefined;
}

/** Returns the repaired reply, and updates `pairs` in place to the calls and results that are sent. */
function sendableReply(round: Round, pairs: Pair[], job: RepairState, isLast: boolean): Sendable[] {
  const { target } = job;
  const calls = new Map<Part, ToolCallPart>();
  let intact = true;
  for (const pair of pairs) {
    const { call, entry } = pair;
    if (!pair.result && !(isLast && target.willAnswer?.(call, [...round.reply, ...round.after]))) {
      job.note(entry.seq, "unanswered", `the call to ${call.name} has no result`);
      pair.result = missingResult(pair);
    }
    if (pair.result && target.answers?.(call, pair.result) === false) {
      pair.call = { ...call, extra: undefined };
      intact = false;
    }
    pair.call = sendableCall(pair, job);
    calls.set(call, pair.call);
  }
  let reply = round.reply.map((entry) => ({
    ...entry,
    content: sendableParts(entry.content, entry, job).map((part) => calls.get(part) ?? part),
  }));
  if (!intact || !keepsReasoning(reply, job))
    reply = reply.map((entry) =>
      withoutReasoning(isOwn(entry, target) ? (target.unlinked?.(entry) ?? entry) : entry),
    );
  return reply
    .filter(({ content }) => content.length > 0)
    .map((entry, index) => ({ ...entry, own: isOwn(entry, target), continues: index > 0 }));
}

function inCallOrder(answers: Sendable[], pairs: Pair[]): Sendable[] {
  const single = answers.flatMap((message) =>
    partsOf(message, "tool_result").map((result) => ({ message, result })),
  );
  return pairs.flatMap(({ call }) => {
    const index = single.findIndex(({ result }) => result.callId === call.id && result.name === call.name);
    return single.splice(index, 1).map(({ message, result }) => ({ ...message, content: [result] }));
  });
}

/** Repairs the messages that follow a reply. Tool results are put first, and all other content after them. */
function sendableAfter({ after }: Round, pairs: Pair[], job: RepairState): Sendable[] {
  const open = new Map(pairs.flatMap(({ call, result }) => (result ? [[result, call] as const] : [])));
  const answer = (result: ToolResultPart, call: ToolCallPart): ToolResultPart => {
    open.delete(result);
    const extra = job.target.answers?.(call, result) === false ? undefined : result.extra;
    return { ...result, callId: call.id, name: call.name, extra };
  };
  const answers: Sendable[] = [];
  const others: Sendable[] = [];
  for (const entry of after) {
    const own = isOwn(entry, job.target);
    const results: Part[] = [];
    const said: Part[] = [];
    for (const part of withoutReasoning(entry).content) {
      const call = part.type === "tool_result" && open.get(part);
      if (part.type !== "tool_result") said.push(part);
      else if (call) results.push(sendableResult(answer(part, call), entry, job));
      else {
        job.note(entry.seq, "stray", "a result whose call is not just before it is sent as text");
        said.push(...strayParts(part));
      }
    }
    if (results.length > 0) answers.push({ ...entry, role: "tool", content: results, own });
    const content = sendableParts(said, entry, job);
    if (content.length === 0 && entry.role === "user" && results.length === 0)
      content.push(textPart("(empty)"));
    if (content.length === 0) continue;
    const role =
      entry.role === "tool" && (has(entry, "text") || !content.every(({ type }) => type === "opaque"))
        ? "user"
        : entry.role;
    others.push({ ...entry, role, content, own, continues: results.length > 0 });
  }
  const missing = [...open].map(([result, call]) => answer(result, call));
  if (missing.length > 0) answers.push({ role: "tool", content: missing });
  return [...(job.target.pairsByOrder ? inCallOrder(answers, pairs) : answers), ...others];
}

/** Returns `lead`, then the repaired history. With `openEnded`, the caller will add the final prompt. */
export function repairHistory(
  lead: Sendable[],
  history: readonly WindowEntry[],
  job: RepairState,
  openEnded = false,
): Sendable[] {
  const { target } = job;
  const messages = [...lead];
  const lastSpeaker = () => messages.findLast(({ role }) => role !== "system");
  const awaitsUser = () => {
    const last = lastSpeaker();
    return target.takesTurns && last?.role === "assistant" && !(last.own && target.resumes?.(last));
  };
  const prompt = (seq: number, text: string) => {
    job.note(seq, "turn", `"${text}" was put in, because the model speaks only after the user`);
    messages.push(userSays(text));
  };

  const rounds = roundsOf(history.map((entry) => forTarget(entry, target)));
  for (const round of rounds) {
    const pairs = pairsOf(round);
    const reply = sendableReply(round, pairs, job, round === rounds.at(-1));
    const [first] = round.reply;
    if (first && reply.length > 0) {
      if (target.takesTurns && !lastSpeaker()) prompt(first.seq, "Begin.");
      // A reply that follows a reply was requested with an inserted "Continue.", so insert it again.
      else if (awaitsUser() && !isBare(first)) prompt(first.seq, "Continue.");
    }
    messages.push(...reply, ...sendableAfter(round, pairs, job));
  }
  if (awaitsUser() && !openEnded) prompt(history.at(-1)?.seq ?? 0, "Continue.");
  return messages;
}
