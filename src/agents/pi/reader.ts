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
import { opaque, readContent } from "../../projection/dialects/parts.js";
import { folderOf, foreign, isoTime, knownCost, type Reader, uuidIn } from "../reader.js";
import { lineOf } from "./lines.js";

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

/** A branched file repeats its origin's entries, so the key comes from the request, not from the file. */
function readUsage(message: JsonObject, line: JsonObject): UsageDraft | undefined {
  const { usage } = message;
  if (!isObject(usage)) return undefined;
  const [input, output] = [tokens(usage.input), tokens(usage.output)];
  const [cacheRead, cacheWrite] = [tokens(usage.cacheRead), tokens(usage.cacheWrite)];
  // turnlog writes zeros into the replies that it copies from another agent. They were no requests of pi's.
  if (message.model === undefined && input + output + cacheRead + cacheWrite === 0) return undefined;
  const when = message.timestamp ?? line.timestamp;
  return {
    // Not the response id: local servers number theirs from 1 each time that they start.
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

function readMessage(message: JsonObject, line: JsonObject): MessageDraft | undefined {
  const type = "message";
  const { role, toolCallId, command, output } = message;
  if (role === "user" || role === "custom" || role === "hookMessage") {
    const voice = role === "user" ? undefined : "injected";
    const extra = rest(message, "content", ...(voice ? [] : ["role"]));
    return { type, origin, role: "user", ...readContent(message.content, readBlock), voice, extra };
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
    return { type, origin, role: "tool", content: [result], extra };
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

function readLine(line: JsonObject): Draft {
  const { type, summary, name } = line;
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

export const reader: Reader = {
  source: "pi",
  rewinds: "any message",
  lineOf,
  passesOver: ["custom", "label", "model_change", "session", "session_info", "thinking_level_change"],
  agentVersion: (line) => (line.type === "session" ? `format ${asNumber(line.version) ?? 1}` : undefined),

  recognizes: (line) =>
    (line.type === "session" && typeof line.id === "string" && typeof line.cwd === "string") ||
    (line.type === "message" && typeof line.timestamp === "string" && "role" in asObject(line.message)),

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const header = first.type === "session" ? first : {};
    const branchedFrom = asString(header.parentSession ?? header.branchedFrom);
    return {
      sourceId: asString(header.id) ?? uuidIn(file.stem) ?? opening.fingerprint,
      forkKey: branchedFrom && uuidIn(branchedFrom.split(/[/\\]/).at(-1) ?? ""),
      workdir: folderOf(header.cwd),
      createdAt: isoTime(first.timestamp),
    };
  },

  read(line, memory) {
    const index = asNumber(memory.entries) ?? 0;
    memory.entries = index + 1;
    const kept = asNumber(line.firstKeptEntryIndex);
    return {
      draft: Object.assign(readLine(line), { time: isoTime(line.timestamp) }),
      key: asString(line.id) ?? `#${index}`,
      parent: line.parentId === null ? null : asString(line.parentId),
      from: kept === undefined ? asString(line.firstKeptEntryId) : `#${kept}`,
      // When pi opens an old file it writes it again, with ids.
      dedupeKey: rest(line, "id", "parentId", "version", "firstKeptEntryIndex", "firstKeptEntryId"),
    };
  },
};
