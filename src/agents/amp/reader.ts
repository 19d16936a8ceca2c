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
import { digest, foreign, isoTime, type Reader, type SourceEntry } from "../reader.js";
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

/** Converts an event of the usage ledger to the form that a message's `usage` has. */
function countsOf({ tokens: counts, model, timestamp }: JsonObject): JsonObject {
  const { input, output, cacheReadInputTokens, cacheCreationInputTokens } = asObject(counts);
  return {
    inputTokens: input,
    outputTokens: output,
    cacheReadInputTokens,
    cacheCreationInputTokens,
    model,
    timestamp,
  };
}

/**
 * Returns a thread's messages, and the requests that only its ledger has. Threads from before 2026 list their
 * requests in `usageLedger`. A reply may repeat a request's counts, without the model and time. Such a request
 * counts once: the reply gets the ledger's event as `$event`.
 */
function withLedger({ messages, usageLedger }: JsonObject): Json[] {
  const lines = [...asArray(messages)];
  const unmatched = new Map(
    lines.flatMap((line, index) => (isObject(line) && isObject(line.usage) ? [[index, line] as const] : [])),
  );
  const find = (matches: (line: JsonObject) => boolean) => {
    for (const entry of unmatched) if (matches(entry[1])) return entry;
    return undefined;
  };
  for (const event of asArray(asObject(usageLedger).events).filter(isObject)) {
    const { inputTokens, outputTokens } = countsOf(event);
    const isForReply =
      event.toMessageId !== undefined && (event.operationType ?? "inference") === "inference";
    const reply =
      find(({ messageId }) => isForReply && messageId === event.toMessageId) ??
      find(
        ({ usage }) =>
          asObject(usage).inputTokens === inputTokens && asObject(usage).outputTokens === outputTokens,
      );
    if (!reply) {
      lines.push({ $request: event });
      continue;
    }
    const [index, line] = reply;
    unmatched.delete(index);
    if (!asObject(line.usage).model) lines[index] = { ...line, $event: event };
  }
  return lines;
}

function readRequest(event: JsonObject): SourceEntry {
  const id = asString(event.id) ?? digest(JSON.stringify(event));
  const usage = readUsage(countsOf(event));
  if (usage?.key) usage.key += `:${id}`;
  // An event in a form that is not known would otherwise pass for a free request.
  const draft: Draft = isObject(event.tokens)
    ? { type: "usage", usage, native: event }
    : foreign(event, "ledger event");
  draft.time = isoTime(event.timestamp);
  return { draft, key: `ledger:${id}` };
}

function readMessage(line: JsonObject): Draft {
  const content = readContent(line.content, readPart).content;
  const event = asObject(line.$event);
  const counts: JsonObject = { model: event.model, ...asObject(line.usage) };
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
    time: isoTime(asObject(line.meta).sentAt ?? counts.timestamp ?? event.timestamp),
    usage: readUsage(counts),
    native: rest(line, "role", "content"),
  };
  if (message.role === "user") markTyped(message);
  return message;
}

export const reader: Reader = {
  source: "amp",
  version: 2,
  rewinds: "list",
  mistakenFor: ["anthropic-messages", "openai-chat"],
  passesOver: ["header", "info"],
  agentVersion: (line) => asString(asObject(line.$header).clientVersion),

  unfold(document) {
    const { id, created, messages } = asObject(document);
    if (!asString(id)?.startsWith("T-") || created === undefined) return undefined;
    // A thread that is kept only on Amp's server leaves a file with no messages.
    return asArray(messages).length > 0
      ? [{ $header: headerOf(asObject(document)) }, ...withLedger(asObject(document))]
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
    if (isObject(line.$request)) return readRequest(line.$request);
    return {
      draft: readMessage(line),
      key: line.messageId === undefined ? undefined : stringOf(line.messageId),
    };
  },
};
