/** Reads turnlog's own message shape: as `--session-events` prints it, or with a string as `content`. */
import { TurnlogError } from "../../model/errors.js";
import {
  asNumber,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../../model/json.js";
import { ROLES, textPart, userRole } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { wrongBodyField, wrongPartField } from "../../model/validate.js";
import { notA } from "./parts.js";

const PART_TYPES = ["text", "image", "file", "reasoning", "tool_call", "tool_result", "opaque"];
const BUCKETS = ["input", "output", "cacheRead", "cacheWrite"] as const;

const refuse = (why: string) => notA("a turnlog message", why);
const foreign = (why: string) =>
  new TurnlogError("bad_input", refuse(`${why}. If it is a provider's own shape, say whose`).message, {
    hint: "from-dialect",
  });

/** Validates the `content` of a message or tool result, and expands a string into a list of parts. */
function expanded(holder: JsonObject): JsonObject {
  const { content } = holder;
  if (typeof content === "string") return { ...holder, content: [{ ...textPart(content) }], shape: "string" };
  if (!Array.isArray(content)) throw refuse('"content" must be a string or a list of parts');
  return { ...holder, content: content.map(readPart) };
}

function readPart(value: Json): JsonObject {
  if (!isObject(value) || !PART_TYPES.includes(stringOf(value.type))) {
    throw foreign(`a part's "type" must be one of ${PART_TYPES.join(", ")}`);
  }
  const part = value.type === "tool_result" ? expanded(value) : { ...value };
  const wrong = wrongPartField(part);
  if (wrong) throw foreign(`"${wrong}" of a ${part.type} part is missing or of the wrong type`);
  if (part.source) throw foreign(`a ${part.type} part has "data" or "url", not "source"`);
  if (part.type === "tool_result" && part.exitCode) part.isError ??= true;
  return part;
}

function readUsage(usage: Json, message: JsonObject): UsageDraft {
  const given = BUCKETS.map((bucket) => asObject(usage)[bucket]).filter((count) => count !== undefined);
  if (!isObject(usage) || given.length === 0) throw foreign(`"usage" must have one of ${BUCKETS.join(", ")}`);
  if ([...given, usage.costUsd ?? 0].some((count) => (asNumber(count) ?? -1) < 0)) {
    throw refuse('the figures in "usage" must be numbers from 0 up');
  }
  return {
    key: asString(usage.key) ?? asString(message.responseId),
    input: tokens(usage.input),
    output: tokens(usage.output),
    cacheRead: tokens(usage.cacheRead),
    cacheWrite: tokens(usage.cacheWrite),
    costUsd: asNumber(usage.costUsd),
    model: asString(usage.model) ?? asString(message.model),
    raw: isObject(usage.raw) ? usage.raw : undefined,
  };
}

export function readTurnlog(value: unknown): MessageDraft {
  const given = asObject(value);
  if (!ROLES.some((role) => role === given.role)) throw refuse(`"role" must be one of ${ROLES.join(", ")}`);
  if (given.tool_calls || given.tool_call_id) throw foreign("calls and results are parts of the content");

  // Drop the fields that tie a record to another transcript. Unknown fields are kept.
  let fields = rest(given, "seq", "time", "type", "crc", "src", "amends", "blobs", "usage") ?? {};
  if (given.role === "tool" && typeof given.content === "string") {
    const { callId = "", name, isError, exitCode, content } = fields;
    const result = { type: "tool_result", callId, name, isError, exitCode, content };
    fields = { ...rest(fields, "callId", "name", "isError", "exitCode"), content: [result] };
  }
  // Accept the output of `messages()`, whose `id` is either the caller's message id or the `seq` as text.
  if (typeof given.seq === "number" && typeof given.id === "string")
    fields = { ...rest(fields, "id"), messageId: given.id === String(given.seq) ? undefined : given.id };
  const message = { type: "message", ...expanded(fields) };
  const wrong = wrongBodyField(message);
  if (wrong) throw refuse(`"${wrong}" has the wrong type`);

  const draft = message as unknown as MessageDraft;
  if (draft.role === "user") draft.role = userRole(draft.content);
  if (given.usage !== undefined && given.usage !== null) draft.usage = readUsage(given.usage, given);
  return draft;
}
