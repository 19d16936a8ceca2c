/** Reads mini-swe-agent's `.traj.json`: chat messages, each with the model's whole response in `extra`. */
import { asObject, isObject, type JsonObject, rest } from "../../model/json.js";
import type { Draft } from "../../model/records.js";
import { chatReader, isChatMessage, readChatMessage, readChatUsage, unfoldChat } from "../chat-reader.js";
import { foreign, isoTime, knownCost, type Reader } from "../reader.js";

function readLine(line: JsonObject, memory: JsonObject): Draft {
  // An `exit` message records how the run ended, with the patch that it submitted.
  if (line.role === "exit") return { ...readChatMessage({ ...line, role: "user" }), voice: "injected" };
  if (!isChatMessage(line)) return foreign(line, line.role ?? line.type);
  const extra = asObject(line.extra);
  const message = readChatMessage(rest(line, "extra") ?? {});
  const usage = readChatUsage(asObject(extra.response));
  // Only the task and interrupts are typed. Other user messages are command output or format errors.
  if (message.role === "user" && memory.prompted && !extra.interrupt_type) message.voice = "injected";
  memory.prompted ||= message.role === "user";
  return {
    ...message,
    model: usage?.model,
    usage: usage && { ...usage, costUsd: knownCost(extra.cost) },
    time: typeof extra.timestamp === "number" ? isoTime(extra.timestamp * 1000) : undefined,
    native: line.extra,
  };
}

export const reader: Reader = {
  ...chatReader("mini-swe-agent", readLine),
  unfold: (document) =>
    isObject(document) && "trajectory_format" in document ? unfoldChat(document) : undefined,
};
