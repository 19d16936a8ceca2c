/** Reads ATIF, the Agent Trajectory Interchange Format. A step has a message, its calls and their results. */
import { opaque, readContent } from "../../context/dialects/parts.js";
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
import { type Part, type Role, type ToolResultPart, textPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { foreign, isoTime, knownCost, type Reader, type SourceEntry } from "../reader.js";

const origin = "atif";
const ROLES = new Map<Json | undefined, Role>([
  ["system", "system"],
  ["user", "user"],
  ["agent", "assistant"],
]);

function readPart(part: Json): ToolResultPart["content"][number] {
  const fields = asObject(part);
  return fields.type === "text" && typeof fields.text === "string"
    ? { ...textPart(fields.text), extra: rest(fields, "type", "text") }
    : opaque(part);
}

function readCall(value: Json): Part {
  const call = asObject(value);
  return {
    type: "tool_call",
    id: asString(call.tool_call_id) ?? "",
    name: asString(call.function_name) ?? "unknown",
    input: call.arguments,
    extra: rest(call, "tool_call_id", "function_name", "arguments"),
  };
}

function readUsage(step: JsonObject, model: string | undefined): UsageDraft | undefined {
  const { metrics } = step;
  if (!isObject(metrics)) return undefined;
  const cacheWrite = asObject(metrics.extra).cache_creation_input_tokens;
  return {
    ...splitPrompt(metrics.prompt_tokens, metrics.cached_tokens, cacheWrite),
    output: tokens(metrics.completion_tokens),
    costUsd: knownCost(metrics.cost_usd),
    model,
    inherited: step.is_copied_context ? true : undefined,
  };
}

/** Reads a result. Without a call id, it is the output of a command written in the reply's text. */
function readResult(value: Json): MessageDraft {
  const result = isObject(value) ? value : { content: value };
  const content = readContent(result.content, readPart);
  const common = { type: "message", origin, native: rest(result, "content", "source_call_id") } as const;
  const callId = asString(result.source_call_id);
  return callId
    ? { ...common, role: "tool", content: [{ type: "tool_result", callId, ...content }] }
    : { ...common, role: "user", voice: "injected", ...content };
}

function readStep(step: JsonObject, role: Role, memory: JsonObject): SourceEntry[] {
  const model = role === "assistant" ? asString(step.model_name ?? memory.model) : undefined;
  const reasoning = asString(step.reasoning_content);
  const observation = asObject(step.observation);
  const message: MessageDraft = {
    type: "message",
    role,
    content: [
      ...(reasoning ? [{ type: "reasoning", text: reasoning } as const] : []),
      ...(step.message === "" ? [] : readContent(step.message, readPart).content),
      ...asArray(step.tool_calls).map(readCall),
    ],
    origin,
    model,
    usage: readUsage(step, model),
    native: {
      ...rest(step, "message", "reasoning_content", "tool_calls"),
      observation: rest(observation, "results"),
    },
    time: isoTime(step.timestamp),
  };
  return [
    { draft: message, dedupeKey: rest(step, "observation") },
    ...asArray(observation.results).map((result) => ({
      draft: readResult(result),
      dedupeKey: [step.step_id ?? null, result],
    })),
  ];
}

export const reader: Reader = {
  source: "atif",
  rewinds: "list",
  passesOver: ["header"],

  unfold: (document) =>
    isObject(document) &&
    stringOf(document.schema_version).startsWith("ATIF") &&
    Array.isArray(document.steps)
      ? [rest(document, "steps") ?? {}, ...document.steps]
      : undefined,

  identify(lines, _file, opening) {
    const [header = {}, first = {}] = lines;
    return {
      sourceId: asString(header.session_id) || opening.fingerprint,
      // Ids can repeat: continuations reuse them, and published trajectories often have a placeholder.
      tentative: true,
      profile: asString(asObject(header.agent).name),
      createdAt: isoTime(first.timestamp),
    };
  },

  read(line, memory) {
    const role = ROLES.get(line.source);
    if (role) return readStep(line, role, memory);
    if (line.schema_version === undefined) return { draft: foreign(line, line.source) };
    memory.model = asObject(line.agent).model_name;
    return { draft: foreign(line, "header"), key: "header" };
  },
};
