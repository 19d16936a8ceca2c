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
  type ToolCallPart,
  type ToolResultPart,
  textOf,
  textPart,
} from "../../model/message.js";
import type { MessageDraft, SessionRecord } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { asInteger } from "../fields.js";
import { folderOf, foreign, isoTime, type Reader, type RebuildContext, type SourceEntry } from "../reader.js";
import { withoutRepeats, withRepeats } from "../repeated-output.js";
import { typedPrompt } from "../typed-prompt.js";
import { database } from "./database.js";
import { isVersion2, readVersion2, replyUsage, version2Line } from "./version-2.js";

const origin = "opencode";
/** The fields in which every part repeats its session's and message's ids. */
const OWNERS = ["sessionID", "messageID"];
const BOOKKEEPING = ["step-start", "step-finish", "snapshot", "patch", "retry", "compaction"];

type Owners = { sessionID?: Json; messageID?: Json };

function stateOf(call: ToolCallPart, results: SessionRecord | undefined, owners: Owners): JsonObject {
  const answers = results?.type === "message" ? partsOf(results, "tool_result") : [];
  const index = answers.findIndex(({ callId }) => callId === call.id);
  const answer = answers[index];
  if (!answer) return { ...asObject(call.extra?.state), input: call.input };
  const files = answer.content.filter(isMedia).map((file) => partOf(file, undefined, owners));
  return {
    input: call.input,
    [answer.isError ? "error" : "output"]: textOf(answer.content),
    attachments: files.length > 0 ? files : undefined,
    ...asObject(withRepeats(asArray(results?.native)[index] ?? {}, answer)),
  };
}

function partOf(part: Part, results: SessionRecord | undefined, owners: Owners): Json {
  if (part.type === "opaque") return part.data;
  const fields = { ...part.extra, ...owners };
  if (isMedia(part)) return { type: "file", url: writeUrl(part), ...fields };
  if (part.type !== "tool_call") return { type: part.type, text: "text" in part ? part.text : "", ...fields };
  return { type: "tool", callID: part.id, tool: part.name, ...fields, state: stateOf(part, results, owners) };
}

/** Orders parts by id. Ids sort by time, so this puts bookkeeping parts back among the content. */
const byId = (a: Json, b: Json) => (stringOf(asObject(a).id) < stringOf(asObject(b).id) ? -1 : 1);

/** Rebuilds the `opencode export` entry that a record was imported from. */
function lineOf(record: SessionRecord, session: RebuildContext): Json | undefined {
  const key = record.src?.key ?? "";
  // Skip records whose line is rebuilt from another record. Tool results and diffs are part of their
  // message's line, and the record of an unfinished compaction is superseded by the finished one.
  if (/\/(?:results|summary)$/.test(key) || session.entry(`${key}/compaction`)) return undefined;
  const line = asObject(record.native);
  if (isVersion2(line)) return version2Line(record, session);
  const summary = session.entry(`${key}/summary`)?.native;
  const info = summary ? { ...asObject(line.info), summary } : line.info;
  if (record.type !== "message") return summary ? { ...line, info } : record.native;
  const owners = { sessionID: asObject(info).sessionID, messageID: asObject(info).id };
  const results = session.entry(`${key}/results`);
  const parts = [...asArray(line.parts), ...record.content.map((part) => partOf(part, results, owners))];
  return { ...line, info, parts: parts.every((part) => asObject(part).id) ? parts.sort(byId) : parts };
}

function readFile(part: JsonObject): MediaPart {
  const mediaType = asString(part.mime);
  const type = mediaKind(mediaType);
  return { type, mediaType, ...readUrl(stringOf(part.url)), extra: rest(part, "type", "url", ...OWNERS) };
}

const isFile = (part: JsonObject) => part.type === "file" && typeof part.url === "string";
const isTool = (part: JsonObject) => part.type === "tool" && typeof part.callID === "string";
const hasResult = (part: JsonObject) =>
  isTool(part) && ["completed", "error"].includes(stringOf(asObject(part.state).status));

/** Converts a part. Returns undefined for a bookkeeping part, which the caller keeps in `native`. */
function readPart(part: JsonObject): Part | undefined {
  const { type, text } = part;
  if ((type === "text" || type === "reasoning") && typeof text === "string")
    return { type, text, extra: rest(part, "type", "text", ...OWNERS) };
  if (typeof text === "string" && !isTool(part))
    return { ...textPart(text), extra: rest(part, "text", ...OWNERS) };
  if (isFile(part)) return readFile(part);
  if (!isTool(part)) return BOOKKEEPING.includes(stringOf(type)) ? undefined : opaque(part);
  const state = asObject(part.state);
  const extra = {
    ...rest(part, "type", "callID", "tool", "state", ...OWNERS),
    state: hasResult(part) ? undefined : rest(state, "input"),
  };
  return {
    type: "tool_call",
    id: stringOf(part.callID),
    name: asString(part.tool) ?? "unknown",
    input: state.input,
    extra,
  };
}

function readResult(part: JsonObject): { result: ToolResultPart; native: Json } {
  const state = asObject(part.state);
  const field = state.status === "error" ? "error" : "output";
  const text = asString(state[field]);
  const exit = asObject(state.metadata).exit;
  const files = asArray(state.attachments).map(asObject);
  const attached = files.length > 0 && files.every(isFile);
  const result: ToolResultPart = {
    type: "tool_result",
    callId: stringOf(part.callID),
    name: asString(part.tool),
    content: [textPart(text ?? ""), ...(attached ? files.map(readFile) : [])],
    isError: field === "error",
    exitCode: asInteger(exit),
  };
  const others = rest(state, "input", text === undefined ? "" : field, attached ? "attachments" : "");
  return { result, native: withoutRepeats(others ?? {}, result) };
}

/** Kilo adds a subagent's cost to the reply that started the subagent. The reply's steps have only its own. */
function withOwnCost(info: JsonObject, parts: JsonObject[]): JsonObject {
  const steps = parts.filter(({ type }) => type === "step-finish");
  if (steps.length === 0 || !parts.some(({ tool }) => tool === "task")) return info;
  return { ...info, cost: steps.reduce((sum, { cost }) => sum + tokens(cost), 0) };
}

function readMessage(line: JsonObject, info: JsonObject, key: string, memory: JsonObject): SourceEntry[] {
  const parts = asArray(line.parts).map((part) => (isObject(part) ? part : { unreadable: part }));
  const read = parts.map(readPart);
  const content = read.filter((part) => part !== undefined);
  // A prompt's `summary` is its turn's diff. It is filled in much later, so it gets a separate entry.
  const changes = isObject(info.summary) ? info.summary : undefined;
  const own = changes ? (rest(info, "summary") ?? {}) : info;
  const native = { ...line, info: own, parts: parts.filter((_, index) => !read[index]) };
  const entries: SourceEntry[] = [];

  const compaction = parts.find((part) => part.type === "compaction");
  if (compaction) memory.tail = asString(compaction.tail_start_id);
  if (info.summary === true && asObject(info.time).completed && !info.error) {
    const draft = {
      type: "compaction",
      summary: textOf(content),
      usage: replyUsage(info),
      native: line,
    } as const;
    entries.push({
      draft,
      key: `${key}/compaction`,
      from: asString(memory.tail),
      dedupeKey: [key, draft.summary],
    });
  } else if (compaction || info.summary === true) {
    entries.push({ draft: foreign({ ...line, info: own }, "compaction"), key, dedupeKey: [own, parts] });
  } else {
    const message: MessageDraft = { type: "message", role: "user", content, origin, native };
    if (info.role === "assistant") {
      const provider = asString(info.providerID);
      const model = asString(info.modelID);
      Object.assign(message, {
        role: "assistant",
        provider,
        model,
        responseId: key,
        usage: replyUsage(withOwnCost(info, parts)),
      });
    } else {
      const typed = content.flatMap((part) =>
        part.type === "text" && !part.extra?.synthetic ? (typedPrompt(part.text) ?? []) : [],
      );
      if (typed.length === 0 && !parts.some(isFile)) message.voice = "injected";
      else if (typed.join("\n") !== textOf(content)) message.typed = typed.join("\n");
    }
    entries.push({ draft: message, key, dedupeKey: [content as unknown as Json, native] });
  }

  const answered = parts.filter(hasResult);
  if (answered.length > 0) {
    const results = answered.map(readResult);
    const draft: MessageDraft = {
      type: "message",
      role: "tool",
      content: results.map(({ result }) => result),
      origin,
      native: results.map((each) => each.native),
      time: isoTime(asObject(asObject(answered.at(-1)?.state).time).end),
    };
    entries.push({ draft, key: `${key}/results`, dedupeKey: answered });
  }
  if (changes)
    entries.push({ draft: foreign(changes, "summary"), key: `${key}/summary`, dedupeKey: changes });
  for (const { draft } of entries) draft.time ??= isoTime(asObject(info.time).created);
  return entries;
}

/** Splits a session that `program` exported. Only the version shows which did: Kilo's are 7 and later. */
export function unfoldExport(document: Json, program: "opencode" | "kilo"): Json[] | undefined {
  const { info, messages } = asObject(document);
  const { id, time, version } = asObject(info);
  if (typeof id !== "string" || !isObject(time) || !Array.isArray(messages)) return undefined;
  const exporter = Number.parseInt(stringOf(version), 10) >= 7 ? "kilo" : "opencode";
  return exporter === program ? [rest(asObject(document), "messages") ?? {}, ...messages] : undefined;
}

export const reader: Reader = {
  source: "opencode",
  version: 3,
  rewinds: "list",
  lineOf,
  passesOver: [
    "agent-switched",
    "compaction",
    "idle",
    "location-switched",
    "model-switched",
    "shell",
    "summary",
    "system",
  ],
  agentVersion: (line) => asString(asObject(line.info).version),

  unfold: (document) => unfoldExport(document, "opencode"),

  database,

  identify(lines, _file, opening) {
    const [first = {}] = lines;
    const info = asObject(first.info);
    return {
      sourceId: asString(info.id) ?? opening.fingerprint,
      parentKey: asString(info.parentID),
      forkKey: asString(info.fork_session_id ?? asObject(info.fork).sessionID),
      workdir: folderOf(info.directory ?? asObject(info.location).directory),
      createdAt: isoTime(asObject(info.time).created),
    };
  },

  read(line, memory, identity) {
    const info = asObject(line.info);
    const key = asString(info.id);
    if (key === identity.sourceId)
      return { draft: { type: "update", agentTitle: asString(info.title), native: line }, key };
    if (key && (info.role === "user" || info.role === "assistant"))
      return readMessage(line, info, key, memory);
    if (isVersion2(line)) return readVersion2(line);
    throw notA(
      "an opencode message",
      'it needs an "id", a "type" and a "time", or an "info" with an "id" and a "role"',
    );
  },
};
