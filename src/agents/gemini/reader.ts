/**
 * Reads Gemini CLI's `tmp/<project>/chats/session-<time>-<id>.jsonl`, or one `.json` in older versions.
 * Gemini CLI writes a reply again, whole, after its tools have run. A reply's text, calls and results are
 * read as separate entries, so that the second copy adds to the first instead of replacing it.
 */
import { hash } from "node:crypto";
import { mediaKind, opaque, readContent } from "../../context/dialects/parts.js";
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
import { type Part, type ToolResultPart, textOf, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { foreign, isoTime, type Reader, type SourceEntry, type SourceFile } from "../reader.js";
import { withoutRepeats } from "../repeated-output.js";
import { markTyped } from "../typed-prompt.js";
import { noteHeader, readCompressed, readPatch, readRewind } from "./compression.js";
import { lineOf } from "./lines.js";

const origin = "gemini-cli";
const REFERENCED_FILES = "--- Content from referenced files ---";

const isHeader = (line: JsonObject) =>
  typeof line.sessionId === "string" && typeof line.projectHash === "string";
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : value ? [value] : []);

function readPart(part: Json): ToolResultPart["content"][number] {
  if (typeof part === "string") return textPart(part);
  const fields = asObject(part);
  if (typeof fields.text === "string" && !fields.thought)
    return { ...textPart(fields.text), extra: rest(fields, "text") };
  const inline = asObject(fields.inlineData);
  const { mimeType, data } = inline;
  if (typeof mimeType !== "string" || typeof data !== "string" || rest(inline, "mimeType", "data"))
    return opaque(part);
  return {
    type: mediaKind(mimeType),
    mediaType: mimeType,
    data,
    extra: rest(fields, "inlineData"),
  };
}

const readParts = (content: Json | undefined) =>
  readContent(isObject(content) ? [content] : content, readPart);

/** Reads a part of a reply. Calls are among the parts if Gemini CLI wrote the reply from its own history. */
function readReplyPart(part: Json): Part {
  const call = asObject(asObject(part).functionCall);
  const { id, name, args: input } = call;
  if (typeof id !== "string" || typeof name !== "string" || rest(call, "id", "name", "args"))
    return readPart(part);
  return { type: "tool_call", id, name, input, extra: rest(asObject(part), "functionCall") };
}

function readResponse(part: Json): ToolResultPart["content"] {
  const wrapper = asObject(part).functionResponse;
  if (!isObject(wrapper)) return [readPart(part)];
  const response = asObject(wrapper.response);
  const field = ["output", "error"].find((name) => typeof response[name] === "string");
  const others = { ...rest(wrapper, "id", "name", "response", "parts"), ...(field && rest(response, field)) };
  const text = field ? stringOf(response[field]) : JSON.stringify(wrapper.response ?? null);
  return [{ ...textPart(text), extra: rest(others) }, ...asArray(wrapper.parts).map(readPart)];
}

function readResult(call: JsonObject, callId: string): ToolResultPart {
  const parts = listOf(call.result);
  const responses = parts.map((part) => asObject(asObject(part).functionResponse).response);
  const failed = responses.some((response) => "error" in asObject(response));
  const content = parts.flatMap(readResponse);
  const exit =
    call.name === "run_shell_command" && /^Exit Code: (\d{1,3})$/m.exec(textOf(content).slice(-300));
  const isError = failed || call.status === "error" || call.status === "cancelled";
  return {
    type: "tool_result",
    callId,
    name: asString(call.name),
    content,
    isError,
    exitCode: exit ? Number(exit[1]) : undefined,
  };
}

function readUsage(counts: JsonObject, id: string, model: string | undefined): UsageDraft {
  return {
    key: `gemini:${id}`,
    ...splitPrompt(tokens(counts.input) + tokens(counts.tool), counts.cached, 0),
    output: tokens(counts.output) + tokens(counts.thoughts),
    model,
    raw: counts,
  };
}

function readThought(thought: Json): Part {
  if (!isObject(thought) || typeof thought.description !== "string") return opaque(thought);
  return { type: "reasoning", text: thought.description, extra: rest(thought, "description") };
}

function readReply(line: JsonObject, id: string, memory: JsonObject): SourceEntry[] {
  const model = asString(line.model);
  const reply = {
    type: "message",
    role: "assistant",
    origin,
    provider: "google",
    model,
    responseId: id,
  } as const;
  const message: MessageDraft = {
    ...reply,
    content: [
      ...asArray(line.thoughts).map(readThought),
      ...(line.content === "" ? [] : listOf(line.content).map(readReplyPart)),
    ],
    usage: isObject(line.tokens) ? readUsage(line.tokens, id, model) : undefined,
    native: rest(line, "content", "thoughts", "tokens", "model", "toolCalls"),
  };
  const entries: SourceEntry[] = [{ draft: message, key: id, dedupeKey: rest(line, "toolCalls") }];

  const calls = asArray(line.toolCalls).map((call, index) => ({
    call: asObject(call),
    callId: asString(asObject(call).id) ?? `${id}-${index}`,
  }));
  const answered = calls.filter(({ call }) => call.result);
  memory.answered = answered.map(({ callId }) => callId);
  memory.open = calls.filter(({ call }) => !call.result).map(({ callId }) => callId);
  if (calls.length > 0) {
    const content = calls.map(
      ({ call, callId }): Part => ({
        type: "tool_call",
        id: callId,
        name: asString(call.name) ?? "unknown",
        input: call.args,
        extra: call.result ? undefined : rest(call, "id", "name", "args"),
      }),
    );
    entries.push({ draft: { ...reply, content }, key: `${id}/calls`, dedupeKey: content as unknown as Json });
  }
  if (answered.length > 0) {
    const content = answered.map(({ call, callId }) => readResult(call, callId));
    const native = answered.map(({ call }, index) =>
      withoutRepeats(rest(call, "args", "result") ?? {}, content[index]),
    );
    const draft: MessageDraft = {
      type: "message",
      role: "tool",
      content,
      origin,
      native,
      time: isoTime(answered.at(-1)?.call.timestamp),
    };
    entries.push({ draft, key: `${id}/results`, dedupeKey: answered.map(({ call }) => call) });
  }
  return entries;
}

function readPrompt(line: JsonObject, memory: JsonObject): Draft {
  const native = rest(line, "content");
  const responses = listOf(line.content).flatMap((part) => {
    const response = asObject(part).functionResponse;
    return isObject(response) ? [response] : [];
  });
  if (responses.length === 0) {
    const message: MessageDraft = {
      type: "message",
      role: "user",
      ...readParts(line.content),
      origin,
      native,
    };
    markTyped(message);
    const shown = textOf(readParts(line.displayContent ?? line.content).content);
    const [typed = "", attached] = shown.split(REFERENCED_FILES, 2);
    if (line.displayContent || attached !== undefined) message.typed = typed.trim();
    return message;
  }
  // Recent versions repeat tool results in a user message. When they resume an older session, they add such a
  // message for every earlier reply, with the reply's id plus `_response`.
  const isBackfill = stringOf(line.id).endsWith("_response");
  const fresh = responses.filter(({ id = null }) =>
    isBackfill ? asArray(memory.open).includes(id) : !asArray(memory.answered).includes(id),
  );
  const beside = listOf(line.content).flatMap((part) => asString(asObject(part).text) ?? []);
  if (fresh.length === 0) return foreign(line, "tool_response", beside.join("\n"));
  const content = fresh.map((response) =>
    readResult({ name: response.name, result: { functionResponse: response } }, asString(response.id) ?? ""),
  );
  const whole = fresh.length === listOf(line.content).length;
  return {
    type: "message",
    role: "tool",
    content: [...content, ...beside.map(textPart)],
    origin,
    native: whole ? native : line,
  };
}

function entriesOf(line: JsonObject, memory: JsonObject): SourceEntry[] {
  const key = asString(line.id);
  const compressed = readCompressed(line, memory);
  if (compressed) return [compressed];
  if (line.type === "gemini" && key) return readReply(line, key, memory);
  const draft = line.type === "user" ? readPrompt(line, memory) : foreign(line, line.type);
  return [{ draft, key, dedupeKey: line }];
}

function readMessage(line: JsonObject, memory: JsonObject): SourceEntry[] {
  const entries = entriesOf(line, memory);
  for (const { draft } of entries) draft.time ??= isoTime(line.timestamp);
  return entries;
}

/** Reads the header or a `$set` change to it. Either may contain the full list of messages. */
function readHeader(line: JsonObject, fields: JsonObject, memory: JsonObject): SourceEntry[] {
  noteHeader(fields, memory);
  const listed = Array.isArray(fields.messages) && fields.messages.every(isObject);
  const own = (listed ? rest(fields, "messages") : fields) ?? {};
  const native = line === fields ? own : { ...line, $set: own };
  const agentTitle = asString(fields.summary) || undefined;
  const kind = line === fields ? "header" : "$set";
  const draft: Draft = agentTitle ? { type: "update", agentTitle, native } : foreign(native, kind);
  const messages = listed ? asArray(fields.messages).map(asObject) : [];
  return [{ draft, dedupeKey: native }, ...messages.flatMap((message) => readMessage(message, memory))];
}

/** Finds the working directory. The transcript has only its hash, so each known project path is hashed. */
function workdirOf(projectHash: Json | undefined, file: SourceFile): string | undefined {
  const project = file.folder === "chats" ? ".." : "../..";
  const registry = asObject(asObject(file.values(`${project}/../../projects.json`)[0]).projects);
  const owner = file.text(`${project}/.project_root`)?.trim() ?? "";
  const hashed = [owner, ...Object.keys(registry)].find((path) => hash("sha256", path) === projectHash);
  // On Windows, Gemini CLI records these paths in lower case, but hashes the path as it is spelled.
  return hashed ?? (/^(?:[a-z]:|\\)\\/.test(owner) ? owner : undefined);
}

export const reader: Reader = {
  source: "gemini",
  version: 2,
  rewinds: "list",
  lineOf,
  keepsBeside: /\/(?:\.project_root|logs\.json|projects\.json|shell_history)$/,
  passesOver: ["$patch", "$set", "copy", "error", "header", "info", "summary", "tool_response", "warning"],

  recognizes: (line) =>
    isHeader(line) ||
    (line.type === "gemini" && typeof line.id === "string") ||
    "lastUpdated" in asObject(line.$set),

  unfold: (document) =>
    isObject(document) && isHeader(document) && Array.isArray(document.messages)
      ? [rest(document, "messages") ?? {}, ...document.messages]
      : undefined,

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const child = first.kind === "subagent" && file.folder !== "chats";
    return {
      sourceId: asString(first.sessionId) ?? opening.fingerprint,
      parentKey: child ? file.folder : undefined,
      workdir: workdirOf(first.projectHash, file),
      createdAt: isoTime(first.startTime ?? first.timestamp),
    };
  },

  read(line, memory) {
    if (typeof line.$rewindTo === "string") return readRewind(line, line.$rewindTo, memory);
    if (isObject(line.$patch)) return readPatch(line, line.$patch, memory);
    if (isObject(line.$set)) return readHeader(line, line.$set, memory);
    return isHeader(line) ? readHeader(line, line, memory) : readMessage(line, memory);
  },

  children: (_, { sourceId }) =>
    /^[\w-]+$/.test(sourceId) ? [{ folder: sourceId, prefix: "", deep: false }] : [],
};
