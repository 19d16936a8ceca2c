import { CALLS, readResponsesItem } from "../../context/dialects/openai-responses.js";
import { writeContent, writeUrl } from "../../context/dialects/parts.js";
import {
  asArray,
  asNumber,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
  tryParse,
} from "../../model/json.js";
import { type Message, type Part, textOf } from "../../model/message.js";
import type { Draft, SessionRecord } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { folderOf, foreign, type Identity, isoTime, type Reader, uuidIn } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";
import { COPIED, segments, unwrapped } from "./segments.js";

const ENVELOPES = ["session_meta", "response_item", "event_msg", "turn_context", "compacted"];

/** The types of line and event that are not part of the conversation. */
const PASSES_OVER = [
  // Settings and accounting.
  "dynamic_tools_updated",
  "inter_agent_communication_metadata",
  "security_risk_score",
  "session_meta",
  "state",
  "thread_goal_updated",
  "thread_settings_applied",
  "token_count",
  "token_usage_record",
  "turn_context",
  "world_state",
  // How a turn began and ended.
  "context_compacted",
  "entered_review_mode",
  "error",
  "exited_review_mode",
  "task_complete",
  "task_started",
  "turn_aborted",
  "turn_complete",
  "turn_started",
  // Display-only events. The model's copy of each is in a `response_item`.
  "agent_message",
  "agent_reasoning",
  "agent_reasoning_raw_content",
  "collab_agent_interaction_end",
  "collab_agent_spawn_end",
  "collab_close_end",
  "collab_resume_end",
  "collab_waiting_end",
  "dynamic_tool_call_request",
  "dynamic_tool_call_response",
  "exec_command_end",
  "guardian_assessment",
  "image_generation_end",
  "item_completed",
  "mcp_tool_call_end",
  "patch_apply_end",
  "sub_agent_activity",
  "user_message",
  "view_image_tool_call",
  "web_search_end",
  // Codex's own file checkpoints.
  "ghost_snapshot",
  "undo_completed",
];

// Token usage. Newer Codex versions write a record for each request. Older versions write only running
// totals, which are often repeated, may reset, and may alternate between two counters.

const COUNTS = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
const TOTALS_KEPT = 4;

type Counts = number[];

const countsIn = (usage: JsonObject): Counts => COUNTS.map((name) => tokens(usage[name]));
const minus = (a: Counts, b: Counts): Counts => a.map((count, index) => count - (b[index] ?? 0));
const isZero = (counts: Counts) => counts.every((count) => count === 0);
const covers = (a: Counts, b: Counts) => minus(a, b).every((count) => count >= 0);
const sum = (counts: Counts) => counts.reduce((total, count) => total + count, 0);

function draftOf([prompt, cached, written, output]: Counts, key: string, model: unknown): UsageDraft {
  return { key, ...splitPrompt(prompt, cached, written), output: tokens(output), model: asString(model) };
}

/**
 * Returns the earlier running total that the total `now` continues, if any. `totals` is newest first, and
 * `last` has the counts of the latest request alone.
 */
function totalBefore(totals: Counts[], now: Counts, last: Counts | undefined): Counts | undefined {
  const below = totals.filter((total) => covers(now, total));
  if (!last) return below[0];
  if (isZero(minus(now, last))) return undefined;
  // A total may have grown by more than `last`, if it includes a request that was not reported.
  const [nearest] = below.filter((total) => covers(minus(now, total), last)).sort((a, b) => sum(b) - sum(a));
  return nearest ?? (below[0] === totals[0] ? below[0] : undefined);
}

/**
 * Derives a request's usage from a running total. Returns undefined if the usage was already counted. `name`
 * goes into the usage key: it is unique to the line, and the same in every copy of the line.
 */
function countedUsage(info: JsonObject, memory: JsonObject, name: string): UsageDraft | undefined {
  const now = countsIn(asObject(info.total_token_usage));
  const last = isObject(info.last_token_usage) ? countsIn(info.last_token_usage) : undefined;
  const totals = asArray(memory.totals).map((total) => asArray(total).map(tokens));
  if (isZero(now) || totals.some((total) => isZero(minus(now, total)))) return undefined;
  const before = totalBefore(totals, now, last);
  memory.totals = [now, ...totals.filter((total) => total !== before)].slice(0, TOTALS_KEPT);
  const isKnown = memory.recorded || memory.unasked;
  memory.recorded = undefined;
  if (isKnown) return undefined;
  // With no earlier total, prefer the last request's counts: a first total may include a parent session's.
  return draftOf(before ? minus(now, before) : (last ?? now), `${name}:${now.join("-")}`, memory.model);
}

/** Reads a per-request usage record, and notes that the next running total repeats it. */
function recordedUsage(record: JsonObject, memory: JsonObject, name: string): UsageDraft | undefined {
  if (!isObject(record.usage)) return undefined;
  memory.recorded = true;
  const key = `${name}:${stringOf(record.response_id)}`;
  return draftOf(countsIn(record.usage), key, record.model ?? memory.model);
}

function contentPart(part: Part): Json {
  if (part.type === "opaque") return part.data;
  if (part.type === "image") return { ...part.extra, image_url: writeUrl(part) };
  return part.type === "file"
    ? { ...part.extra, file_data: writeUrl(part) }
    : { ...part.extra, text: textOf([part]) };
}

function itemOf(message: Message): Json {
  const [part] = message.content;
  if (part?.type === "reasoning") return part.extra ?? {};
  if (part?.type === "tool_result") {
    const isScreenshot = part.extra?.type === "computer_call_output" && part.content[0]?.type === "image";
    const output = writeContent(part, contentPart);
    return {
      ...part.extra,
      call_id: part.callId,
      output: isScreenshot && Array.isArray(output) ? output[0] : output,
    };
  }
  if (part?.type === "tool_call") {
    const type = stringOf(part.extra?.type);
    const name = part.name === type.replace(/_call$/, "") ? undefined : part.name;
    return {
      ...part.extra,
      name,
      call_id: part.id,
      [CALLS.get(type) ?? "arguments"]: part.rawInput ?? part.input,
    };
  }
  if (part?.type === "opaque" && !message.extra && message.role === "assistant") return part.data;
  const role: JsonObject = message.extra?.type === "agent_message" ? {} : { role: message.role };
  return { ...role, ...message.extra, content: writeContent(message, contentPart) };
}

function lineOf(record: SessionRecord): Json | undefined {
  if (record.type !== "message") return record.native;
  // The oldest rollouts (Codex's transcript files) have bare items, with no wrapper.
  return record.native ? { ...asObject(record.native), payload: itemOf(record) } : itemOf(record);
}

/** The item types in the oldest transcripts, which have a header and then items with no `payload` wrapper. */
const BARE_ITEMS = ["message", "reasoning", "function_call", "function_call_output", "local_shell_call"];

const isOldHeader = (line: JsonObject) => typeof line.id === "string" && "instructions" in line && !line.type;

const typedPart = (text: string) =>
  /^(?:# AGENTS\.md instructions|<\/?image\b)/.test(text) ? undefined : typedPrompt(text);

/** Extracts a command's exit code from its JSON or text output, because Codex sets no error flag. */
function exitCodeIn(output: string): number | undefined {
  const code = output.startsWith('{"output":')
    ? asObject(asObject(tryParse(output)).metadata).exit_code
    : /^(?:Process exited with code|Exit code:) (-?\d{1,9})$/m.exec(output.slice(0, 2000))?.[1];
  return (typeof code === "number" || typeof code === "string") && Number.isInteger(Number(code))
    ? Number(code)
    : undefined;
}

function readItem(item: JsonObject, memory: JsonObject): Message {
  // A message from another agent reaches the model as user input.
  if (item.type === "agent_message") {
    const message = readResponsesItem({ role: "user", content: item.content });
    return { ...message, voice: "injected", extra: rest(item, "content") };
  }
  // An item of an unknown type is still read as a message if it has a role and content.
  const renamed = item.type !== "message" && typeof item.role === "string" && Array.isArray(item.content);
  const message = readResponsesItem(renamed ? { ...item, type: "message" } : item);
  if (renamed) message.extra = { ...message.extra, type: item.type };
  const [part] = message.content;
  if (part?.type === "tool_result") part.exitCode = exitCodeIn(textOf(part.content));
  if (message.role === "user") markTyped(message, typedPart);
  if (message.role !== "assistant") return message;
  memory.unasked = undefined;
  return Object.assign(message, { model: asString(memory.model), provider: asString(memory.provider) });
}

/**
 * Reads a header, and notes in `memory` which of the following lines a fork copied from its origin (the
 * session that was forked), so that `readUsage` marks their usage as inherited.
 */
function noteHeader(line: JsonObject, memory: JsonObject, identity: Identity): void {
  const meta = asObject(line.payload);
  const header = segments.headerOf(line);
  memory.provider ??= asString(meta.model_provider) ?? "openai";
  // A later file of a session (a segment) continues the earlier file's running total. `unasked` marks that no
  // request has been made in this file yet, so a total here only repeats usage that was already counted.
  if (header?.ordinal) Object.assign(memory, { totals: undefined, recorded: undefined, unasked: true });
  if (meta.id !== identity.sourceId) {
    // An older fork opens with a copy of its origin, which begins with the origin's own header.
    if (identity.forkKey && !memory.own) memory.inherited = true;
  } else if (header?.origin || COPIED in meta) memory.ownFrom = header?.origin?.lines ?? meta[COPIED];
  else if (header && memory.ownFrom !== undefined) memory.ownFrom = 0;
}

function readUsage(line: JsonObject, memory: JsonObject, identity: Identity): UsageDraft | undefined {
  const payload = asObject(line.payload);
  const name = `${identity.sourceId}:${stringOf(line.timestamp)}`;
  const usage =
    line.type === "token_usage_record"
      ? recordedUsage(payload, memory, name)
      : payload.type === "token_count" && countedUsage(asObject(payload.info), memory, name);
  if (!usage) return undefined;
  const ordinal = segments.ordinalOf(line);
  const ownFrom = asNumber(memory.ownFrom);
  const inherited = ordinal === undefined || ownFrom === undefined ? memory.inherited : ordinal < ownFrom;
  return { ...usage, inherited: inherited ? true : undefined };
}

function readLine(line: JsonObject, memory: JsonObject, identity: Identity): Draft {
  const payload = asObject(line.payload);
  const isItem = line.type === "response_item" && typeof payload.type === "string";
  if (isItem && payload.type !== "ghost_snapshot")
    return { type: "message", ...readItem(payload, memory), native: rest(line, "payload") };
  if (BARE_ITEMS.includes(stringOf(line.type))) return { type: "message", ...readItem(line, memory) };
  if (line.type === "compacted")
    return { type: "compaction", summary: asString(payload.message) ?? "", native: line };
  if (line.type === "turn_context") memory.model = asString(payload.model) ?? memory.model;
  if (line.type === "session_meta") noteHeader(line, memory, identity);
  // Ids sort by time, so a fork's copied lines end at the first turn that is newer than the fork.
  if (payload.type === "task_started" && stringOf(payload.turn_id) >= identity.sourceId) {
    Object.assign(memory, { own: true, inherited: false });
  }
  if (payload.type === "thread_name_updated" && typeof payload.thread_name === "string") {
    return { type: "update", title: payload.thread_name, native: line };
  }
  const usage = readUsage(line, memory, identity);
  if (usage) return { type: "usage", usage, native: line };
  const error = asString((payload.type === "error" ? payload : asObject(payload.error)).message);
  const isWrapper = line.type === "event_msg" || payload.type === "ghost_snapshot";
  return foreign(line, isWrapper ? payload.type : (line.type ?? line.record_type), error);
}

export const reader: Reader = {
  source: "codex",
  version: 2,
  lineOf,
  segments,
  keepsBeside: /\/session_index\.jsonl$/,
  passesOver: PASSES_OVER,
  agentVersion: (line) => asString(asObject(line.payload).cli_version),

  recognizes: (line) =>
    (ENVELOPES.includes(stringOf(line.type)) && isObject(line.payload)) || isOldHeader(line),

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const named = uuidIn(file.stem);
    const header = first.type === "session_meta" ? asObject(first.payload) : isOldHeader(first) ? first : {};
    // If a fork's header is damaged, the first readable header is its origin's, and mismatches the file name.
    const meta = opening.damaged && named && header.id !== named ? {} : header;
    const spawn = asObject(asObject(asObject(meta.source).subagent).thread_spawn);
    return {
      sourceId: asString(meta.id) ?? named ?? opening.fingerprint,
      parentKey: asString(spawn.parent_thread_id) ?? asString(meta.parent_thread_id),
      forkKey: asString(meta === header ? meta.forked_from_id : header.id),
      workdir: folderOf(header.cwd),
      createdAt: isoTime(meta.timestamp ?? first.timestamp),
      profile: asString(spawn.agent_role),
    };
  },

  /** Returns the last line that names this session in `session_index.jsonl`, at the top of Codex's folder. */
  companions(file) {
    const codexHome = file.folder === "archived_sessions" ? ".." : "../../../..";
    const index = file.values(`${codexHome}/session_index.jsonl`);
    const id = index.length > 0 && uuidIn(file.stem);
    const named = id && index.findLast((line) => isObject(line) && line.id === id);
    return named ? [named] : [];
  },

  read(given, memory, identity) {
    const line = unwrapped(given);
    if (typeof line.thread_name === "string" && line.type === undefined) {
      return {
        draft: { type: "update", title: line.thread_name || undefined, native: line },
        key: "thread_name",
      };
    }
    const { type, num_turns: turns } = asObject(line.payload);
    if (type === "thread_rolled_back" && typeof turns === "number")
      return { draft: { type: "rewind", to: 1, time: isoTime(line.timestamp), native: line }, turns };
    const draft = readLine(line, memory, identity);
    draft.time = isoTime(line.timestamp);
    const header = segments.headerOf(line);
    const replacesFrom = header?.sourceId === identity.sourceId ? header.ordinal : undefined;
    return { draft, replacesFrom, dedupeKey: line === given ? undefined : line };
  },
};
