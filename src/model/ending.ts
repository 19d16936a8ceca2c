/**
 * Works out how a session's last turn ended. A turn counts as interrupted from its prompt until a record shows
 * an answer or an error. Agents' own markers are read from `native` and `extra`, which every release has
 * stored, so no session needs to be imported again.
 */
import { asObject, asString, type Json, type JsonObject } from "./json.js";
import { type Message, textOf } from "./message.js";
import type { RecordOf, SessionRecord } from "./records.js";

/** `limit` is a rate limit, a plan's allowance or a budget. `failed` is any other error. */
export type Ending = "answered" | "interrupted" | "failed" | "limit" | "running";

type Outcome = Exclude<Ending, "running">;

export interface EndingState {
  ended?: Outcome;
  /** The `seq` of the newest prompt or reply. A later change to an older message does not affect `ended`. */
  lastSpoken?: number;
}

const LIMIT =
  /(?:rate|usage|session|weekly|daily|monthly|hour|spend(?:ing)?|opus|sonnet)[ _-]?limit|(?:hit|reached) your .{0,30}limit|limits?[ _]?exceeded|quota|too many requests|resource[ _]exhausted|out of (?:extra )?(?:usage|credits)|credit balance|insufficient (?:credits|balance)|billing_error|exit_cost|(?<![\w.-])429(?![\w-])/i;
/** A context window that is full is an error in the request, which waiting does not cure. */
const CONTEXT_IS_FULL = /context[ _](?:window|length|limit)|prompt is too long/i;
const ABORTED = /"(?:name|type|code)":"[\w.]*(?:abort|cancel|interrupt)|request was aborted/i;
/** The notes that Claude Code, Droid and Codex write in the user's role when the person stops a turn. */
const STOPPED_BY_PERSON = /^\s*(?:\[?Request (?:interrupted|cancelled) by user|<turn_aborted>)/;
/** Tools that an agent calls in place of giving a last reply. */
const FINISHING_TOOLS = new Set([
  "attempt_completion",
  "finish",
  "mark_task_complete",
  "StructuredOutput",
  "submit",
  "submit_and_exit",
  "task_complete",
]);
const ERROR_CHARS = 2000;

/** Classifies an agent's report of an error, which may be text or an object. */
function outcomeOfError(error: Json | undefined): Outcome {
  const text = (asString(error) ?? JSON.stringify(error ?? "")).slice(0, ERROR_CHARS);
  if (ABORTED.test(text)) return "interrupted";
  return LIMIT.test(text) && !CONTEXT_IS_FULL.test(text) ? "limit" : "failed";
}

/** Reads the exit status of SWE-agent or mini-swe-agent. */
const outcomeOfExit = (status: Json): Outcome =>
  /^submitted$/i.test(asString(status) ?? "") ? "answered" : outcomeOfError(status);

type Reply = Pick<Message, "content" | "extra"> & { native?: Json };

/** Returns how a reply's request went wrong, or undefined if the reply shows no fault. */
function faultOf({ content, extra = {}, native }: Reply): Outcome | undefined {
  const entry = asObject(native);
  // Claude Code writes a rate limit or an API error as a reply from the model `<synthetic>`.
  if (extra.model === "<synthetic>" || entry.isApiErrorMessage === true)
    return outcomeOfError([entry.error ?? null, textOf(content)]);
  // pi and OpenClaw keep the part of a reply that they had received.
  if (extra.stopReason === "aborted") return "interrupted";
  if (extra.stopReason === "error") return outcomeOfError(extra.errorMessage);
  // Amp has a state for each reply.
  const state = asObject(entry.state);
  if (state.type === "cancelled" || state.type === "streaming") return "interrupted";
  if (state.type === "error") return outcomeOfError(state.error);
  // Goose writes a provider's error as an ordinary reply.
  const [first] = content;
  if (first?.type === "text" && first.text.startsWith("Ran into this error: "))
    return outcomeOfError(first.text);
  return undefined;
}

/** Whether a reply stands for a request that failed or was cut off, and so is no answer. */
export const isFailedReply = (reply: Reply): boolean => faultOf(reply) !== undefined;

function outcomeOfReply(reply: RecordOf<"message">): Outcome | undefined {
  const { content, extra = {} } = reply;
  const text = textOf(content);
  // Claude Code adds this filler when it resumes a session whose last message is the user's.
  if (extra.model === "<synthetic>" && text === "No response requested.") return undefined;
  const fault = faultOf(reply);
  if (fault) return fault;
  const call = content.findLast((part) => part.type === "tool_call");
  if (call) return FINISHING_TOOLS.has(call.name) ? "answered" : "interrupted";
  if (extra.stop_reason === "tool_use" || extra.phase === "commentary") return "interrupted";
  const hasAnswer = text.trim() !== "" || content.some(({ type }) => type === "image" || type === "file");
  return hasAnswer || extra.stop_reason === "end_turn" ? "answered" : undefined;
}

function outcomeOfMessage(message: RecordOf<"message">): Outcome | undefined {
  const { role, voice, content } = message;
  if (voice === "sidechain") return undefined;
  const exit = asObject(message.native).exit_status;
  if (exit) return outcomeOfExit(exit);
  if (role === "assistant") return outcomeOfReply(message);
  // A command such as /exit or /model asks the model nothing, and a tool's result only follows its call.
  if (role !== "user" || voice === "command") return undefined;
  return voice !== "injected" || STOPPED_BY_PERSON.test(textOf(content)) ? "interrupted" : undefined;
}

const OPENHANDS_STATES = new Map<Json | undefined, Outcome>([
  ["finished", "answered"],
  ["error", "failed"],
  ["rate_limited", "limit"],
]);

/** Reads the entry that VS Code keeps for each turn. Its state is 1 if complete, and 2 if cancelled. */
function outcomeOfResponse({ result, modelState, isCanceled }: JsonObject): Outcome | undefined {
  const error = asObject(asObject(result).errorDetails);
  const state = asObject(modelState).value;
  if (isCanceled === true || state === 2) return "interrupted";
  if (error.isRateLimited === true || error.isQuotaExceeded === true) return "limit";
  if (error.message !== undefined) return outcomeOfError({ code: error.code, message: error.message });
  return state === 1 ? "answered" : undefined;
}

/** Reads an agent's entry that is no message. `before` is the outcome so far. */
function outcomeOfEvent({ kind, text, native }: RecordOf<"foreign">, before?: Outcome): Outcome | undefined {
  const entry = asObject(native);
  const payload = asObject(entry.payload);
  // Claude Code and Qwen Code also log the errors of side requests, which they make after the answer.
  const unlessAnswered = (error: Json | undefined) =>
    before === "answered" ? undefined : outcomeOfError(error);
  switch (kind) {
    case "turn_aborted": // Codex
    case "abort": // Copilot CLI
    case "turn.cancel": // Kimi Code
      return "interrupted";
    case "task_complete": // Codex
      if (payload.error) return outcomeOfError(payload.error);
      return payload.last_agent_message && before === "interrupted" ? "answered" : undefined;
    case "error": // Codex and Gemini CLI
    case "session.error": // Copilot CLI
    case "ERROR_MESSAGE": // Antigravity
      return outcomeOfError(entry.payload ?? entry.data ?? entry.content ?? text);
    case "info": // Gemini CLI
      return entry.content === "Request cancelled." ? "interrupted" : undefined;
    case "turn_ended": // Cursor
      if (entry.status === "error") return outcomeOfError(entry.error);
      return entry.status === "success" ? "answered" : "interrupted";
    case "response": // VS Code
      return outcomeOfResponse(entry);
    case "system": // Claude Code
      return entry.subtype === "api_error" ? unlessAnswered(asObject(entry.error).status) : undefined;
    case "ui_telemetry": {
      // Qwen Code
      const event = asObject(asObject(entry.systemPayload).uiEvent);
      if (!asString(event["event.name"])?.endsWith(".api_error")) return undefined;
      return unlessAnswered([event.status_code ?? null, event.error_message ?? event.error ?? null]);
    }
    case "agent_state_changed": // OpenHands
      return OPENHANDS_STATES.get(asObject(entry.extras).agent_state);
    case "exit": // mini-swe-agent
    case "run": {
      // SWE-agent
      const exit = asObject(entry.info ?? entry.extra).exit_status;
      return exit ? outcomeOfExit(exit) : undefined;
    }
    default:
      return undefined;
  }
}

/** opencode and Kilo put an error on the reply's own entry, which is no message if it has no content. */
function opencodeError({ native }: SessionRecord): Outcome | undefined {
  const entry = asObject(native);
  const error = asObject(entry.info).error ?? (entry.type === "assistant" ? entry.error : undefined);
  if (!error) return undefined;
  // The response's headers are left out, since they name rate limits whatever the error is.
  const { name, type, message, status, data } = asObject(error);
  const details = asObject(data);
  return outcomeOfError({
    name,
    type,
    status: status ?? details.statusCode,
    text: message ?? details.message,
  });
}

/** Updates `state` with a session's next record. `source` is the agent that the session came from. */
export function noteEnding(state: EndingState, record: SessionRecord, source: string): void {
  let outcome = source === "opencode" || source === "kilo" ? opencodeError(record) : undefined;
  if (record.type === "message") {
    const seq = record.amends?.seq ?? record.seq;
    if (seq < (state.lastSpoken ?? 0)) return;
    outcome ??= outcomeOfMessage(record);
    if (outcome) state.lastSpoken = seq;
  } else if (record.type === "foreign") outcome ??= outcomeOfEvent(record, state.ended);
  else if (record.type === "status") {
    if (record.status === "completed") outcome = "answered";
    if (record.status === "killed") outcome = "interrupted";
    if (record.status === "failed" && state.ended !== "limit") outcome = "failed";
  }
  if (outcome) state.ended = outcome;
}
