/** Reads OpenHands' events. An action is something the agent or user did; an observation is its result. */
import { readUrl } from "../../context/dialects/parts.js";
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../../model/json.js";
import { type Message, type Part, textPart } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { readChatUsage } from "../chat-reader.js";
import { asInteger } from "../fields.js";
import { foreign, isoTime, type Reader } from "../reader.js";

const NOISE = ["null", "change_agent_state", "agent_state_changed", "recall"];

const isEvent = (value: Json | undefined) =>
  isObject(value) &&
  value.id !== undefined &&
  typeof value.source === "string" &&
  typeof (value.action ?? value.observation) === "string";
const textParts = (text: Json | undefined): Part[] =>
  typeof text === "string" && text !== "" ? [textPart(text)] : [];

function readCall(args: JsonObject, link: JsonObject, id: string): Message {
  const response = asObject(link.model_response);
  const calls = asArray(asObject(asObject(asArray(response.choices)[0]).message).tool_calls).map(asObject);
  const rawInput = asString(asObject(calls.find((call) => call.id === id)?.function).arguments);
  const call: Part = {
    type: "tool_call",
    id,
    name: asString(link.function_name) ?? "unknown",
    ...(rawInput === undefined ? { input: args } : { rawInput }),
  };
  return {
    role: "assistant",
    content: [...textParts(args.thought), call],
    model: asString(response.model),
    responseId: asString(response.id),
  };
}

function readAction(event: JsonObject, link: JsonObject): Draft {
  const args = asObject(event.args);
  const common = { type: "message", origin: "openhands", native: event } as const;
  if (typeof link.tool_call_id === "string") return { ...common, ...readCall(args, link, link.tool_call_id) };
  const role = event.action === "system" ? "system" : event.source === "agent" ? "assistant" : "user";
  if (typeof args.content !== "string" || (event.action !== "message" && role !== "system")) {
    const voice = role === "user" ? (event.source === "user" ? "command" : "injected") : undefined;
    return { ...common, role, voice, content: [...textParts(args.thought), ...textParts(event.message)] };
  }
  const images = asArray(args.image_urls).map((url): Part => ({ type: "image", ...readUrl(stringOf(url)) }));
  // Drop `message`, the display text, if it only repeats the content.
  const others = rest(event, event.message === args.content ? "message" : "");
  return {
    ...common,
    role,
    voice: role === "user" && event.source !== "user" ? "injected" : undefined,
    content: [textPart(args.content), ...images],
    native: { ...others, args: rest(args, "content", "image_urls") },
  };
}

function readObservation(event: JsonObject, link: JsonObject): Draft {
  if (typeof event.content !== "string") return foreign(event, event.observation);
  const common = { type: "message", origin: "openhands", native: rest(event, "content") } as const;
  const content = [textPart(event.content)];
  if (typeof link.tool_call_id !== "string") return { ...common, role: "user", voice: "injected", content };
  const extras = asObject(event.extras);
  const exit = asObject(extras.metadata).exit_code ?? extras.exit_code;
  const result: Part = {
    type: "tool_result",
    callId: link.tool_call_id,
    name: asString(link.function_name),
    content,
    isError: event.observation === "error",
    exitCode: asInteger(exit),
  };
  return { ...common, role: "tool", content: [result] };
}

export const reader: Reader = {
  source: "openhands",
  rewinds: "list",
  passesOver: NOISE,

  recognizes: isEvent,

  identify(lines, _file, opening) {
    const [first = {}] = lines;
    return { sourceId: opening.fingerprint, tentative: true, createdAt: isoTime(first.timestamp) };
  },

  read(event) {
    const kind = event.action ?? event.observation;
    const link = asObject(event.tool_call_metadata);
    const noise = !isEvent(event) || (NOISE.includes(stringOf(kind)) && link.tool_call_id === undefined);
    const draft = noise
      ? foreign(event, kind)
      : event.action
        ? readAction(event, link)
        : readObservation(event, link);
    // An action and its observation both carry the model's response. The usage key makes it count once.
    draft.usage = readChatUsage(asObject(link.model_response));
    draft.time = isoTime(event.timestamp);
    return { draft, dedupeKey: event };
  },
};
