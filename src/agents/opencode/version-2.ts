/** Reads and rebuilds opencode 2 messages: flat objects with a `type`, not version 1's `info` and `parts`. */
import { mediaKind, notA, opaque, readUrl, writeUrl } from "../../context/dialects/parts.js";
import { partsOf } from "../../context/entry.js";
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
import {
  isMedia,
  type MediaPart,
  type Part,
  type ToolResultPart,
  textOf,
  textPart,
} from "../../model/message.js";
import type { Draft, MessageDraft, SessionRecord } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { asInteger } from "../fields.js";
import { foreign, isoTime, knownCost, type RebuildContext, type SourceEntry } from "../reader.js";
import { withoutRepeats, withRepeats } from "../repeated-output.js";
import { markTyped } from "../typed-prompt.js";

const message = { type: "message", origin: "opencode" } as const;

/** Reads usage in either version's format. The key omits the message id, since forks give copies new ids. */
export function readUsage(message: JsonObject): UsageDraft | undefined {
  const counts = message.tokens;
  if (!isObject(counts)) return undefined;
  const { created } = asObject(message.time);
  const cache = asObject(counts.cache);
  const input = tokens(counts.input);
  const said = tokens(counts.output);
  const cacheRead = tokens(cache.read);
  const cacheWrite = tokens(cache.write);
  // Older versions include reasoning tokens in `output`. If the total adds up without `reasoning`, that is
  // the case here, and they must not be added again.
  const output =
    tokens(counts.total) === input + said + cacheRead + cacheWrite ? said : said + tokens(counts.reasoning);
  // An interrupted request reports zeros. Skip it, or it would count as a request with no price.
  if (input + output + cacheRead + cacheWrite === 0) return undefined;
  const key = `opencode:${stringOf(created)}:${input}-${output}-${cacheRead}-${cacheWrite}`;
  return {
    key: created === undefined ? undefined : key,
    input,
    output,
    cacheRead,
    cacheWrite,
    costUsd: knownCost(message.cost),
    model: asString(message.modelID ?? asObject(message.model).id),
    raw: counts,
  };
}

/** Returns a reply's usage, or undefined while the reply is unfinished. */
export const replyUsage = (reply: JsonObject): UsageDraft | undefined =>
  asObject(reply.time).completed === undefined && reply.finish === undefined ? undefined : readUsage(reply);

export const isVersion2 = (line: JsonObject): boolean =>
  typeof line.id === "string" && typeof line.type === "string" && isObject(line.time);

const mediaOf = (mime: Json | undefined): Pick<MediaPart, "type" | "mediaType"> => ({
  type: mediaKind(asString(mime)),
  mediaType: asString(mime),
});

function readAttachment(file: Json): Part {
  if (!isObject(file) || typeof file.data !== "string") return opaque(file);
  return { ...mediaOf(file.mime), data: file.data, extra: rest(file, "data") };
}

/** Reads a prompt in the order that the model sees it: each skill's text, the typed text, then the files. */
function readPrompt(line: JsonObject, text: string): MessageDraft {
  const skills = asArray(line.skills).flatMap((skill) => asString(asObject(skill).text) ?? []);
  const files = asArray(line.files).map(readAttachment);
  const native = rest(line, "text", files.length > 0 ? "files" : "");
  const draft: MessageDraft = { ...message, role: "user", content: [textPart(text), ...files], native };
  markTyped(draft);
  if (skills.length === 0) return draft;
  return { ...draft, content: [...skills.map(textPart), ...draft.content], typed: draft.typed ?? text };
}

const isTool = (part: JsonObject) => part.type === "tool" && typeof part.id === "string";
const hasResult = (part: JsonObject) =>
  isTool(part) && ["completed", "error"].includes(stringOf(asObject(part.state).status));

function readPart(value: Json): Part {
  const part = asObject(value);
  const { type, text } = part;
  if ((type === "text" || type === "reasoning") && typeof text === "string")
    return { type, text, extra: rest(part, "type", "text") };
  if (!isTool(part)) return opaque(value);
  const state = asObject(part.state);
  return {
    type: "tool_call",
    id: stringOf(part.id),
    name: asString(part.name) ?? "unknown",
    // The arguments are a string while they are still streaming.
    ...(typeof state.input === "string" ? { rawInput: state.input } : { input: state.input }),
    extra: {
      ...rest(part, "type", "id", "name", "state"),
      state: hasResult(part) ? undefined : rest(state, "input"),
    },
  };
}

function readOutput(value: Json): ToolResultPart["content"][number] {
  const part = asObject(value);
  if (part.type === "text" && typeof part.text === "string")
    return { ...textPart(part.text), extra: rest(part, "type", "text") };
  if (part.type !== "file" || typeof part.uri !== "string") return opaque(value);
  return { ...mediaOf(part.mime), ...readUrl(part.uri), extra: rest(part, "type", "uri") };
}

/** Reads a tool call's result. A failed call's content starts with the error message. */
function readResult(part: JsonObject): { result: ToolResultPart; native: Json } {
  const state = asObject(part.state);
  const isError = state.status === "error";
  const { exit } = asObject(state.metadata);
  const error = isError ? [textPart(stringOf(asObject(state.error).message))] : [];
  const result: ToolResultPart = {
    type: "tool_result",
    callId: stringOf(part.id),
    name: asString(part.name),
    content: [...error, ...asArray(state.content).map(readOutput)],
    isError,
    exitCode: asInteger(exit),
  };
  return { result, native: withoutRepeats(rest(state, "input", "content") ?? {}, result) };
}

function readReply(line: JsonObject, key: string): SourceEntry[] {
  const model = asObject(line.model);
  const reply: MessageDraft = {
    ...message,
    role: "assistant",
    content: asArray(line.content).map(readPart),
    provider: asString(model.providerID),
    model: asString(model.id),
    responseId: key,
    usage: replyUsage(line),
    native: rest(line, "content"),
  };
  const said = { draft: reply, key, dedupeKey: [reply.content as unknown as Json, reply.native ?? null] };
  const answered = asArray(line.content).map(asObject).filter(hasResult);
  if (answered.length === 0) return [said];
  const results = answered.map(readResult);
  const draft: MessageDraft = {
    ...message,
    role: "tool",
    content: results.map(({ result }) => result),
    native: results.map(({ native }) => native),
    time: isoTime(asObject(answered.at(-1)?.time).completed),
  };
  return [said, { draft, key: `${key}/results`, dedupeKey: answered }];
}

/**
 * Reads a compaction. The turns that it keeps are either referenced by `keepID` or included as text in
 * `recent`. The model sees that text with the summary, so it is stored as part of the summary.
 */
function readCompaction(line: JsonObject, key: string): SourceEntry {
  const usage = readUsage(line);
  if (line.status !== "completed") return { draft: { ...foreign(line, "compaction"), usage }, key };
  const { keepID, recent } = asObject(line.metadata);
  const summary = [line.summary, keepID ? undefined : recent].filter(asString).join("\n\n");
  const draft: Draft = { type: "compaction", summary, usage, native: line };
  return {
    draft,
    key: `${key}/compaction`,
    from: asString(keepID),
    dedupeKey: [key, stringOf(line.summary)],
  };
}

function entriesOf(line: JsonObject, key: string): SourceEntry[] {
  const { type, text, command } = line;
  if (type === "assistant") return readReply(line, key);
  if (type === "compaction") return [readCompaction(line, key)];
  if (type === "shell" && asObject(line.metadata).background !== true) {
    const content = [textPart(`$ ${stringOf(command)}`), textPart(stringOf(asObject(line.output).output))];
    const typed = `!${stringOf(command)}`;
    return [{ draft: { ...message, role: "user", content, voice: "command", typed, native: line }, key }];
  }
  if (type !== "user" && type !== "synthetic" && type !== "skill")
    return [{ draft: foreign(line, type), key }];
  if (typeof text !== "string") throw notA("an opencode message", 'it needs a "text"');
  if (type === "user") return [{ draft: readPrompt(line, text), key }];
  const native = rest(line, "text");
  return [{ draft: { ...message, role: "user", content: [textPart(text)], voice: "injected", native }, key }];
}

export function readVersion2(line: JsonObject): SourceEntry[] {
  const entries = entriesOf(line, stringOf(line.id));
  for (const { draft } of entries) draft.time ??= isoTime(asObject(line.time).created);
  return entries;
}

function outputOf(part: Part): Json {
  if (part.type === "opaque") return part.data;
  if (isMedia(part)) return { type: "file", uri: writeUrl(part), ...part.extra };
  return { type: "text", text: textOf([part]), ...part.extra };
}

function partOf(part: Part, results: SessionRecord | undefined): Json {
  if (part.type === "reasoning") return { type: part.type, text: part.text, ...part.extra };
  if (part.type !== "tool_call") return outputOf(part);
  const answers = results?.type === "message" ? partsOf(results, "tool_result") : [];
  const index = answers.findIndex(({ callId }) => callId === part.id);
  const answer = answers[index];
  const output = answer?.content.slice(answer.isError ? 1 : 0).map(outputOf);
  const others = answer ? withRepeats(asArray(results?.native)[index] ?? {}, answer) : part.extra?.state;
  const state = {
    ...asObject(others),
    input: part.rawInput ?? part.input,
    content: output?.length ? output : undefined,
  };
  return { type: "tool", id: part.id, name: part.name, ...part.extra, state };
}

/** Rebuilds the opencode 2 message that a record was imported from. */
export function version2Line(record: SessionRecord, session: RebuildContext): Json | undefined {
  const line = asObject(record.native);
  if (record.type !== "message" || line.type === "shell") return line;
  if (record.role === "assistant") {
    const results = session.entry(`${record.src?.key}/results`);
    return { ...line, content: record.content.map((part) => partOf(part, results)) };
  }
  const files = record.content.flatMap((part): Json[] => {
    if (isMedia(part)) return [{ ...part.extra, data: part.data ?? "" }];
    return part.type === "opaque" ? [part.data] : [];
  });
  return { ...line, text: partsOf(record, "text").at(-1)?.text, ...(files.length > 0 && { files }) };
}
