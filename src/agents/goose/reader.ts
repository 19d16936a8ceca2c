/** Reads Goose's `sessions.db`, or the JSONL file that each session had before version 1.10. */
import { notA, opaque, readContent } from "../../context/dialects/parts.js";
import {
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../../model/json.js";
import { type Part, type ToolResultPart, textOf, textPart, userRole } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { asInteger, only, reported } from "../fields.js";
import { digest, folderOf, foreign, isoTime, knownCost, type Reader, type SourceEntry } from "../reader.js";
import { markTyped } from "../typed-prompt.js";
import { database, headerOf, totalOf } from "./database.js";

const isHeader = (line: JsonObject) =>
  "working_dir" in line && ("description" in line || "message_count" in line);
const timeOf = (seconds: Json | undefined) =>
  typeof seconds === "number" ? isoTime(seconds * 1000) : undefined;

/** Adds the start time to ids such as `20260805_1`, which are daily counters and repeat across machines. */
const keyOf = (id: string, began: Json | undefined) =>
  /^\d{8}_\d{1,5}$/.test(id) && began ? `${id} ${stringOf(began)}` : id;

function readPlain(block: Json): ToolResultPart["content"][number] {
  const fields = asObject(block);
  const { type, text, data, mimeType } = fields;
  if (type === "text" && typeof text === "string") return { type, text, extra: rest(fields, "type", "text") };
  if (type === "image" && typeof data === "string") return { type, data, mediaType: asString(mimeType) };
  return opaque(block);
}

function readResult(block: JsonObject, callId: string): ToolResultPart {
  const { status, value, error } = asObject(block.toolResult);
  const failed = status === "error";
  return {
    type: "tool_result",
    callId,
    content: failed
      ? [textPart(stringOf(error))]
      : readContent(isObject(value) ? value.content : value, readPlain).content,
    isError: failed || asObject(value).isError === true,
    exitCode: asInteger(asObject(asObject(value).structuredContent).exit_code),
    extra: rest(asObject(value), "content", "isError"),
  };
}

function readBlock(block: Json): Part {
  const fields = asObject(block);
  const { type, id, thinking } = fields;
  const call = asObject(asObject(fields.toolCall).value);
  if (type === "thinking" && typeof thinking === "string")
    return {
      type: "reasoning",
      text: thinking,
      extra: fields.signature ? only(fields, "signature") : undefined,
    };
  if (type === "toolResponse" && typeof id === "string") return readResult(fields, id);
  if (type !== "toolRequest" || typeof id !== "string") return readPlain(block);
  // A malformed call has an error in place of its name, but still gets a result, so it stays a call.
  const extra = rest(fields, "type", "id", call.name ? "toolCall" : "");
  return {
    type: "tool_call",
    id,
    name: asString(call.name) ?? "unknown",
    input: call.arguments ?? {},
    extra,
  };
}

/** Reads blocks and joins adjacent reasoning, which Goose often stores as one block per streamed token. */
function readBlocks(blocks: Json[]): Part[] {
  const parts: Part[] = [];
  for (const part of blocks.map(readBlock)) {
    const last = parts.at(-1);
    if (part.type === "reasoning" && last?.type === "reasoning" && !last.extra)
      Object.assign(last, { text: last.text + part.text, extra: part.extra });
    else parts.push(part);
  }
  return parts;
}

function readMessage(line: JsonObject, memory: JsonObject): Draft {
  if ((line.role !== "user" && line.role !== "assistant") || !Array.isArray(line.content))
    throw notA("a Goose message", 'it needs a "role" and a list of "content"');
  const content = readBlocks(line.content);
  const role = line.role === "user" ? userRole(content) : line.role;
  const native = rest(line, "role", "content", "$isSummary");
  if (line.$isSummary)
    return { type: "compaction", summary: textOf(content), time: timeOf(line.created), native };
  const message: Draft = {
    type: "message",
    role,
    content,
    origin: "goose",
    time: timeOf(line.created),
    native,
  };
  const { provider = memory.provider, requestedModel = memory.model } = asObject(
    asObject(line.metadata).inference,
  );
  if (role === "assistant")
    Object.assign(message, { provider: asString(provider), model: asString(requestedModel) });
  if (role === "user" && asObject(line.metadata).userVisible === false) message.voice = "injected";
  else if (role === "user") markTyped(message);
  return message;
}

function readUsage(row: JsonObject, memory: JsonObject): SourceEntry[] {
  const usage = reported({
    ...splitPrompt(row.input_tokens, row.cache_read_tokens, row.cache_write_tokens),
    output: tokens(row.output_tokens),
    costUsd: knownCost(row.cost),
    model: asString(row.model ?? memory.model),
  });
  const draft: Draft = { type: "usage", usage, time: timeOf(row.created_timestamp), native: row };
  const isTotal = row.id === "total";
  const key = `usage:${isTotal ? digest(JSON.stringify(row)) : stringOf(row.id)}`;
  return usage ? [{ draft, key, dedupeKey: row, isTotal }] : [];
}

function readHeader(line: JsonObject, memory: JsonObject): SourceEntry[] {
  Object.assign(memory, { model: line.model, provider: line.provider_name });
  const native = { ...headerOf(line), model: line.model };
  const title = asString(line.name) || asString(line.description);
  const draft: Draft = title
    ? { type: "update", [line.user_set_name ? "title" : "agentTitle"]: title, native }
    : foreign(native, "header");
  return [{ draft, key: "header", dedupeKey: native }, ...readUsage(asObject(totalOf(line).$usage), memory)];
}

export const reader: Reader = {
  source: "goose",
  version: 2,
  rewinds: "list",
  prefersDatabase: true,
  reportsTotals: true,
  mistakenFor: ["openai-chat"],
  passesOver: ["header"],
  database,

  recognizes: (line) =>
    isHeader(line) ||
    (typeof line.created === "number" && typeof line.role === "string" && Array.isArray(line.content))
      ? 2
      : 0,

  identify(lines, file) {
    const [first = {}, second = {}] = lines;
    const header = isHeader(first) ? first : {};
    const sourceId = asString(header.id) ?? file.stem;
    const parent = asString(header.parent_session_id);
    return {
      sourceId,
      key: keyOf(sourceId, header.created_at),
      parentKey: parent && keyOf(parent, header.$parentBegan),
      workdir: folderOf(header.working_dir),
      // SQLite's timestamps are UTC but have no zone suffix.
      createdAt:
        isoTime(asString(header.created_at)?.replace(/^(\S+) ([\d:.]+)$/, "$1T$2Z")) ??
        timeOf(second.created),
    };
  },

  read(line, memory) {
    if (isObject(line.$usage)) return readUsage(line.$usage, memory);
    if (isHeader(line)) return readHeader(line, memory);
    // Deduplicate on content: message ids repeat, and compaction changes every message's metadata.
    return {
      draft: readMessage(line, memory),
      dedupeKey: only(line, "role", "created", "content", "$isSummary"),
    };
  },
};
