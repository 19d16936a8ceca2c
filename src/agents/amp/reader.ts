/** Reads Amp threads: one JSON document each, as Amp stores it or as `amp threads export` prints it. */
import { readBlock } from "../../context/dialects/anthropic.js";
import { readContent, readData } from "../../context/dialects/parts.js";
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
import { type Part, type ToolResultPart, textPart, userRole } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { asInteger, headerEntry, only, pathOfUri, reported } from "../fields.js";
import { foreign, isoTime, type Reader } from "../reader.js";
import { markTyped } from "../typed-prompt.js";

/** Picks a thread's header fields, omitting its draft, queued messages, install id and device fingerprint. */
function headerOf(thread: JsonObject): JsonObject {
  const { trees, platform } = asObject(asObject(thread.env).initial);
  return {
    ...only(thread, "id", "created", "title", "agentMode", "mainThreadID", "relationships"),
    trees: asArray(trees).map((tree) => only(asObject(tree), "displayName", "uri")),
    ...only(asObject(platform), "os", "client", "clientVersion"),
  };
}

function readResult(block: JsonObject, callId: string): ToolResultPart {
  const run = asObject(block.run);
  const field = run.result === undefined ? "error" : "result";
  const { exitCode } = asObject(run.result);
  const value = run[field] ?? "";
  return {
    type: "tool_result",
    callId,
    ...(typeof value === "string" ? { content: [textPart(value)] } : readData(value)),
    isError: ["error", "cancelled", "rejected-by-user"].includes(stringOf(run.status)),
    exitCode: asInteger(exitCode),
    extra: rest(run, field),
  };
}

function readPart(block: Json): Part {
  const fields = asObject(block);
  if (typeof fields.toolUseID === "string") return readResult(fields, fields.toolUseID);
  const { mediaType, data } = asObject(fields.source);
  if (fields.type === "image" && typeof data === "string")
    return { type: "image", mediaType: asString(mediaType), data };
  return readBlock(block);
}

function readUsage(counts: JsonObject): UsageDraft | undefined {
  const input = tokens(counts.inputTokens);
  const output = tokens(counts.outputTokens);
  const cacheRead = tokens(counts.cacheReadInputTokens);
  const cacheWrite = tokens(counts.cacheCreationInputTokens);
  // Forks copy messages. A key made of the request's time and counts makes a copied request count once.
  const key =
    typeof counts.timestamp === "string" ? `amp:${counts.timestamp}:${output}-${cacheRead}` : undefined;
  return reported({ key, input, output, cacheRead, cacheWrite, model: asString(counts.model) });
}

function readMessage(line: JsonObject): Draft {
  const content = readContent(line.content, readPart).content;
  const counts = asObject(line.usage);
  if (line.role !== "user" && line.role !== "assistant") {
    const summary = asString(asObject(asObject(asArray(line.content)[0]).summary).summary);
    return summary ? { type: "compaction", summary, native: line } : foreign(line, line.role);
  }
  const message: Draft = {
    type: "message",
    role: line.role === "user" ? userRole(content) : line.role,
    content,
    origin: "amp",
    model: asString(counts.model),
    time: isoTime(asObject(line.meta).sentAt ?? counts.timestamp),
    usage: readUsage(counts),
    native: rest(line, "role", "content"),
  };
  if (message.role === "user") markTyped(message);
  return message;
}

export const reader: Reader = {
  source: "amp",
  rewinds: "list",
  mistakenFor: ["anthropic-messages", "openai-chat"],
  passesOver: ["header", "info"],
  agentVersion: (line) => asString(asObject(line.$header).clientVersion),

  unfold(document) {
    const { id, created, messages } = asObject(document);
    if (!asString(id)?.startsWith("T-") || created === undefined) return undefined;
    // A thread that is kept only on Amp's server leaves a file with no messages.
    return asArray(messages).length > 0
      ? [{ $header: headerOf(asObject(document)) }, ...asArray(messages)]
      : [];
  },

  identify(lines, _file, opening) {
    const [first = {}] = lines;
    const { id, created, trees, mainThreadID } = asObject(first.$header);
    return {
      sourceId: asString(id) ?? opening.fingerprint,
      parentKey: asString(mainThreadID),
      workdir: pathOfUri(asObject(asArray(trees)[0]).uri),
      createdAt: isoTime(created),
    };
  },

  read(line) {
    if (isObject(line.$header)) return headerEntry(line.$header, line.$header.title);
    return {
      draft: readMessage(line),
      key: line.messageId === undefined ? undefined : stringOf(line.messageId),
    };
  },
};
