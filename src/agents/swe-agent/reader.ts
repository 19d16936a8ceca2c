/**
 * Reads SWE-agent's `.traj`. Messages come from `history`, which the model saw. `trajectory` repeats them as
 * steps, and is stored uninterpreted. Usage is one total for the run.
 */
import { asArray, asObject, isObject, type JsonObject, rest } from "../../model/json.js";
import type { Draft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { chatReader, readChatMessage, unfoldChat } from "../chat-reader.js";
import { foreign, knownCost, type Reader } from "../reader.js";

const CHAT_FIELDS = ["role", "content", "tool_calls"];

function readLine(line: JsonObject, memory: JsonObject): Draft {
  if ("$step" in line) return { type: "foreign", kind: "step", native: line.$step };
  const { role, content, tool_calls } = line;
  const callId = role === "tool" ? (asArray(line.tool_call_ids)[0] ?? line.tool_call_id ?? "") : undefined;
  const message = readChatMessage({
    role,
    content,
    ...(tool_calls && { tool_calls }),
    ...(callId !== undefined && { tool_call_id: callId }),
  });
  // The task is the only real prompt. Earlier user messages are examples, and later ones command output.
  if (line.is_demo || (role === "user" && memory.prompted)) message.voice = "injected";
  else if (role === "user") memory.prompted = true;
  return { ...message, native: rest(line, ...CHAT_FIELDS) };
}

const chat = chatReader("swe-agent", readLine);

export const reader: Reader = {
  ...chat,
  passesOver: ["run", "step"],

  unfold(document) {
    if (!isObject(document)) return undefined;
    const lines = unfoldChat(document.history ?? null);
    if (!lines) return undefined;
    const steps = asArray(document.trajectory).map(($step) => ({ $step }));
    const $run = rest(document, "history", steps.length > 0 ? "trajectory" : "") ?? {};
    return [...lines, ...steps, { $run }];
  },

  read(line, ...others) {
    if (!isObject(line.$run)) return chat.read(line, ...others);
    const stats = asObject(line.$run.info).model_stats;
    const usage = isObject(stats)
      ? {
          input: tokens(stats.tokens_sent),
          output: tokens(stats.tokens_received),
          cacheRead: 0,
          cacheWrite: 0,
          costUsd: knownCost(stats.instance_cost),
        }
      : undefined;
    return { draft: { ...foreign(line.$run, "run"), usage }, key: "run" };
  },
};
