import { opaque, readContent } from "../../context/dialects/parts.js";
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
import { type Part, type ToolResultPart, textOf, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { folderOf, foreign, isoTime, knownCost, type Reader, type SourceEntry, uuidIn } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";
import { lineOf } from "./lines.js";
import { SESSION_NAME } from "./places.js";

const origin = "pi";

function readPlainBlock(block: Json): ToolResultPart["content"][number] {
  if (!isObject(block)) return opaque(block);
  const { type, text, data, mimeType } = block;
  if (type === "text" && typeof text === "string") return { type, text, extra: rest(block, "type", "text") };
  if (type !== "image" || typeof data !== "string" || typeof mimeType !== "string") return opaque(block);
  return { type, mediaType: mimeType, data, extra: rest(block, "type", "data", "mimeType") };
}

function readBlock(block: Json): Part {
  if (!isObject(block)) return opaque(block);
  const { type, thinking, id, name } = block;
  if (type === "thinking" && typeof thinking === "string") {
    return { type: "reasoning", text: thinking, extra: rest(block, "type", "thinking") };
  }
  if (type !== "toolCall" || typeof id !== "string" || typeof name !== "string") return readPlainBlock(block);
  return {
    type: "tool_call",
    id,
    name,
    input: block.arguments,
    extra: rest(block, "type", "id", "name", "arguments"),
  };
}

/**
 * Reads the usage of a message or other entry. A branched session's file repeats its origin's entries, so the
 * key is made of the request's time and counts. A repeated request then counts only once.
 */
function readUsage(message: JsonObject, line: JsonObject): UsageDraft | undefined {
  const { usage } = message;
  if (!isObject(usage)) return undefined;
  const input = tokens(usage.input);
  const output = tokens(usage.output);
  const cacheRead = tokens(usage.cacheRead);
  const cacheWrite = tokens(usage.cacheWrite);
  // Zeros with no model are turnlog's filler in a reply converted from another agent, not a request by pi.
  if (message.model === undefined && input + output + cacheRead + cacheWrite === 0) return undefined;
  const when = message.timestamp ?? line.timestamp;
  return {
    // The response id is no use as a key: local servers restart their ids at 1 on every launch.
    key:
      when === undefined ? undefined : `pi:${stringOf(when)}:${input}-${output}-${cacheRead}-${cacheWrite}`,
    input,
    output,
    cacheRead,
    cacheWrite,
    costUsd: knownCost(asObject(usage.cost).total),
    model: asString(message.model),
    raw: usage,
  };
}

/** Returns a prompt's typed text. pi stores `/skill:name words` as the skill's full text, then the words. */
function typedInPi(text: string): string | undefined {
  const skill = /^<skill name="([^"]+)"/.exec(text)?.[1];
  return typedPrompt(text) ?? (skill && `/skill:${skill}`);
}

function readMessage(message: JsonObject, line: JsonObject): MessageDraft | undefined {
  const type = "message";
  const { role, toolCallId, command, output } = message;
  if (role === "user" || role === "custom" || role === "hookMessage") {
    const voice = role === "user" ? undefined : "injected";
    const extra = rest(message, "content", ...(voice ? [] : ["role"]));
    const draft: MessageDraft = {
      type,
      origin,
      role: "user",
      ...readContent(message.content, readBlock),
      voice,
      extra,
    };
    if (!voice) markTyped(draft, typedInPi);
    return draft;
  }
  if (role === "assistant") {
    return {
      type,
      origin,
      role,
      ...readContent(message.content, readBlock),
      provider: asString(message.provider),
      model: asString(message.model),
      responseId: asString(message.responseId),
      extra: rest(message, "role", "content", "provider", "model", "responseId", "usage"),
      usage: readUsage(message, line),
    };
  }
  if (role === "toolResult" && typeof toolCallId === "string") {
    const result: ToolResultPart = {
      type: "tool_result",
      callId: toolCallId,
      name: asString(message.toolName),
      ...readContent(message.content, readPlainBlock),
      isError: message.isError === true,
    };
    const exit =
      result.isError && /Command exited with code (\d{1,3})$/.exec(textOf(result.content).slice(-40));
    if (exit) result.exitCode = Number(exit[1]);
    const extra = rest(message, "role", "content", "toolCallId", "toolName", "isError");
    return { type, origin, role: "tool", content: [result], extra, usage: readUsage(message, line) };
  }
  if (role !== "bashExecution" || typeof command !== "string" || typeof output !== "string") return undefined;
  const content = [textPart(`$ ${command}`), textPart(output)];
  return {
    type,
    origin,
    role: "user",
    content,
    voice: "command",
    typed: `!${command}`,
    extra: rest(message, "output"),
  };
}

/** Reads messages outside the conversation: pi's system prompt, and commands run with `!!`. */
function readExcluded(line: JsonObject): Draft | undefined {
  const { role, excludeFromContext, command, output } = asObject(line.message);
  if (role === "system") return foreign(line, role);
  if (role !== "bashExecution" || excludeFromContext !== true) return undefined;
  return foreign(line, role, `$ ${stringOf(command)}\n${stringOf(output)}`);
}

function readEdit(line: JsonObject, target: string): SourceEntry {
  if (!isObject(line.replacement)) return { draft: foreign(line, line.type), omits: [target] };
  const { content } = readContent(line.replacement.content, readBlock);
  return { draft: foreign(line, line.type, textOf(content)), rewrites: target };
}

function readLine(line: JsonObject): Draft {
  const { type, summary, name } = line;
  const excluded = type === "message" && readExcluded(line);
  if (excluded) return excluded;
  if (type === "usage") return { type, native: line };
  const message = type === "message" && readMessage(asObject(line.message), line);
  if (message) return Object.assign(message, { native: rest(line, "message") });
  if (type === "compaction" && typeof summary === "string")
    return { type, summary, native: rest(line, "summary") };
  if (type === "session_info" && typeof name === "string" && name)
    return { type: "update", title: name, native: line };
  if (type !== "branch_summary" && type !== "custom_message") return foreign(line, type);
  const field = type === "branch_summary" ? "summary" : "content";
  const content = readContent(line[field], readBlock);
  return { type: "message", role: "user", ...content, voice: "injected", origin, native: rest(line, field) };
}

/** Returns the parent session's id, from the nearest enclosing folder that is named after a session. */
function parentOf(path: string): string | undefined {
  const folders = path.split(/[/\\]/).slice(0, -1);
  return folders.flatMap((name) => SESSION_NAME.exec(name)?.[1] ?? []).at(-1);
}

export const reader: Reader = {
  source: "pi",
  version: 2,
  rewinds: "any message",
  lineOf,
  passesOver: [
    "bashExecution",
    "context_edit",
    "custom",
    "label",
    "model_change",
    "session",
    "session_info",
    "system",
    "thinking_level_change",
  ],
  agentVersion: (line) => (line.type === "session" ? `format ${asNumber(line.version) ?? 1}` : undefined),

  recognizes: (line) =>
    (line.type === "session" && typeof line.id === "string" && typeof line.cwd === "string") ||
    (line.type === "message" && typeof line.timestamp === "string" && "role" in asObject(line.message)),

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const header = first.type === "session" ? first : {};
    const branchedFrom = asString(header.parentSession ?? header.branchedFrom);
    const sourceId = asString(header.id) ?? uuidIn(file.stem) ?? opening.fingerprint;
    const parentKey = parentOf(file.path);
    return {
      sourceId,
      parentKey: parentKey === sourceId ? undefined : parentKey,
      forkKey: branchedFrom && uuidIn(branchedFrom.split(/[/\\]/).at(-1) ?? ""),
      workdir: folderOf(header.cwd),
      createdAt: isoTime(first.timestamp),
    };
  },

  read(line, memory) {
    const index = asNumber(memory.entries) ?? 0;
    memory.entries = index + 1;
    const kept = asNumber(line.firstKeptEntryIndex);
    const target = line.type === "context_edit" && asString(line.targetId);
    const entry = target ? readEdit(line, target) : { draft: readLine(line) };
    const { draft } = entry;
    draft.time = isoTime(line.timestamp);
    if (draft.type === "message" && draft.model) memory.model = draft.model;
    // A summary entry does not name its model, so use the session's latest model.
    const model = line.type === "usage" ? line.model : (line.model ?? memory.model);
    if (isObject(line.usage)) draft.usage = readUsage({ ...line, model }, line);
    return {
      ...entry,
      key: asString(line.id) ?? `#${index}`,
      parent: line.parentId === null ? null : asString(line.parentId),
      from: kept === undefined ? asString(line.firstKeptEntryId) : `#${kept}`,
      // Ignore ids when deduplicating: pi adds them when it rewrites a file in an old format.
      dedupeKey: rest(line, "id", "parentId", "version", "firstKeptEntryIndex", "firstKeptEntryId"),
    };
  },

  children: (stem) => [{ folder: stem, prefix: "", deep: true }],
};
