import {
  asNumber,
  asObject,
  asString,
  isObject,
  type JsonObject,
  rest,
  stringOf,
  tryParse,
} from "../../model/json.js";
import { type Message, textOf } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import type { UsageDraft } from "../../model/usage.js";
import { readResponsesItem } from "../../projection/dialects/openai-responses.js";
import { folderOf, foreign, type Identity, isoTime, type Reader, uuidIn } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";
import { lineOf } from "./lines.js";
import { PASSES_OVER } from "./passes-over.js";
import { COPIED, segments, unwrapped } from "./segments.js";
import { countedUsage, forgetTotals, recordedUsage } from "./usage.js";

const ENVELOPES = ["session_meta", "response_item", "event_msg", "turn_context", "compacted"];
/** The oldest rollouts have no envelope: a header, then bare items. */
const BARE_ITEMS = ["message", "reasoning", "function_call", "function_call_output", "local_shell_call"];

const isOldHeader = (line: JsonObject) => typeof line.id === "string" && "instructions" in line && !line.type;

const typedPart = (text: string) =>
  /^(?:# AGENTS\.md instructions|<\/?image\b)/.test(text) ? undefined : typedPrompt(text);

/** There is no error flag, but a command's exit code is in its output, as JSON or in a heading. */
function exitCodeIn(output: string): number | undefined {
  const code = output.startsWith('{"output":')
    ? asObject(asObject(tryParse(output)).metadata).exit_code
    : /^(?:Process exited with code|Exit code:) (-?\d{1,9})$/m.exec(output.slice(0, 2000))?.[1];
  return (typeof code === "number" || typeof code === "string") && Number.isInteger(Number(code))
    ? Number(code)
    : undefined;
}

function readItem(item: JsonObject, memory: JsonObject): Message {
  // What one agent tells another reaches the model as input.
  if (item.type === "agent_message") {
    const message = readResponsesItem({ role: "user", content: item.content });
    return { ...message, voice: "injected", extra: rest(item, "content") };
  }
  // An item of a new type that has a speaker and content is still something that was said.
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

/** Notes whose lines follow. A fork's usage is inherited until its own lines begin. */
function noteHeader(line: JsonObject, memory: JsonObject, identity: Identity): void {
  const [meta, header] = [asObject(line.payload), segments.headerOf(line)];
  memory.provider ??= asString(meta.model_provider) ?? "openai";
  if (header?.ordinal) forgetTotals(memory);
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
  const [ordinal, ownFrom] = [segments.ordinalOf(line), asNumber(memory.ownFrom)];
  const inherited = ordinal === undefined || ownFrom === undefined ? memory.inherited : ordinal < ownFrom;
  return { ...usage, inherited: inherited ? true : undefined };
}

function readLine(line: JsonObject, memory: JsonObject, identity: Identity): Draft {
  const payload = asObject(line.payload);
  if (
    line.type === "response_item" &&
    typeof payload.type === "string" &&
    payload.type !== "ghost_snapshot"
  ) {
    return { type: "message", ...readItem(payload, memory), native: rest(line, "payload") };
  }
  if (BARE_ITEMS.includes(stringOf(line.type))) return { type: "message", ...readItem(line, memory) };
  if (line.type === "compacted")
    return { type: "compaction", summary: asString(payload.message) ?? "", native: line };
  if (line.type === "turn_context") memory.model = asString(payload.model) ?? memory.model;
  if (line.type === "session_meta") noteHeader(line, memory, identity);
  // Ids sort by time, so the copy ends at the first turn that is younger than the fork itself.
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
    // If a fork's own header is damaged, the first one left is its origin's, which the file's name gives away.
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

  /** A thread's name is the last line about it in an index at the top of Codex's folder. */
  companions(file) {
    const index = file.values(
      `${file.folder === "archived_sessions" ? ".." : "../../../.."}/session_index.jsonl`,
    );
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
