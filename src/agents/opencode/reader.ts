import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
  tryParse,
} from "../../model/json.js";
import { type MediaPart, type Part, type ToolResultPart, textOf, textPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { notA, opaque, readUrl } from "../../projection/dialects/parts.js";
import {
  folderOf,
  foreign,
  isoTime,
  knownCost,
  type Reader,
  type SourceEntry,
  type SqlQuery,
} from "../reader.js";
import { withoutRepeats } from "../repeated-output.js";
import { lineOf } from "./lines.js";

const origin = "opencode";
/** Every part names its message and its session again. */
const OWNERS = ["sessionID", "messageID"];
const BOOKKEEPING = ["step-start", "step-finish", "snapshot", "patch", "retry", "compaction"];

function readFile(part: JsonObject): MediaPart {
  const mediaType = asString(part.mime);
  const type = mediaType?.startsWith("image/") ? "image" : "file";
  return { type, mediaType, ...readUrl(stringOf(part.url)), extra: rest(part, "type", "url", ...OWNERS) };
}

const isFile = (part: JsonObject) => part.type === "file" && typeof part.url === "string";
const isTool = (part: JsonObject) => part.type === "tool" && typeof part.callID === "string";
const hasResult = (part: JsonObject) =>
  isTool(part) && ["completed", "error"].includes(stringOf(asObject(part.state).status));

/** Nothing for a part that is only bookkeeping. It is kept beside the message. */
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
  const [text, exit] = [asString(state[field]), asObject(state.metadata).exit];
  const files = asArray(state.attachments).map(asObject);
  const attached = files.length > 0 && files.every(isFile);
  const result: ToolResultPart = {
    type: "tool_result",
    callId: stringOf(part.callID),
    name: asString(part.tool),
    content: [textPart(text ?? ""), ...(attached ? files.map(readFile) : [])],
    isError: field === "error",
    exitCode: Number.isInteger(exit) ? Number(exit) : undefined,
  };
  const others = rest(state, "input", text === undefined ? "" : field, attached ? "attachments" : "");
  return { result, native: withoutRepeats(others ?? {}, result) };
}

/** A fork copies messages under new ids, so the key comes from the request. Its figures come when it ends. */
function readUsage(info: JsonObject): UsageDraft | undefined {
  const { created, completed } = asObject(info.time);
  if (!isObject(info.tokens) || (completed === undefined && info.finish === undefined)) return undefined;
  const cache = asObject(info.tokens.cache);
  const [input, said, cacheRead, cacheWrite] = [
    tokens(info.tokens.input),
    tokens(info.tokens.output),
    tokens(cache.read),
    tokens(cache.write),
  ];
  // Older versions count the reasoning within the output, which the total gives away.
  const output =
    tokens(info.tokens.total) === input + said + cacheRead + cacheWrite
      ? said
      : said + tokens(info.tokens.reasoning);
  const key =
    created === undefined
      ? undefined
      : `opencode:${stringOf(created)}:${input}-${output}-${cacheRead}-${cacheWrite}`;
  // A request that was cut off reports nothing, which is not an unknown price.
  if (input + output + cacheRead + cacheWrite === 0) return undefined;
  return {
    key,
    input,
    output,
    cacheRead,
    cacheWrite,
    costUsd: knownCost(info.cost),
    model: asString(info.modelID),
    raw: info.tokens,
  };
}

function readMessage(line: JsonObject, info: JsonObject, key: string, memory: JsonObject): SourceEntry[] {
  const parts = asArray(line.parts).map((part) => (isObject(part) ? part : { unreadable: part }));
  const read = parts.map(readPart);
  const content = read.filter((part) => part !== undefined);
  // A prompt's `summary` is the diff of its turn, which is filled in long after.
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
      usage: readUsage(info),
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
      const [provider, model] = [asString(info.providerID), asString(info.modelID)];
      Object.assign(message, { role: "assistant", provider, model, responseId: key, usage: readUsage(info) });
    } else {
      const typed = content.filter((part) => part.type === "text" && !part.extra?.synthetic);
      if (typed.length === 0 && !parts.some(isFile)) message.voice = "injected";
      else if (textOf(typed) !== textOf(content)) message.typed = textOf(typed);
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

function sessionLine(row: JsonObject): JsonObject {
  const { parent_id: parentID, time_created: created, time_updated: updated } = row;
  const columns = Object.entries(rest(row, "parent_id", "time_created", "time_updated") ?? {});
  // Later versions may add columns of any type. Bytes are the one that JSON does not have.
  const set = columns.flatMap(([name, value]) =>
    value === null
      ? []
      : [[name, value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value]],
  );
  return {
    info: { ...Object.fromEntries(set), parentID: parentID ?? undefined, time: { created, updated } },
  };
}

function parsed({ data }: JsonObject): JsonObject {
  const value = tryParse(String(data));
  return isObject(value) ? value : { unreadable: String(data) };
}

function linesIn(query: SqlQuery, sessionID: string): Json[] {
  const messages = new Map<Json | undefined, { info: JsonObject; parts: JsonObject[] }>();
  for (const row of query(
    "SELECT id, data FROM message WHERE session_id = argument(0) ORDER BY time_created, id",
    sessionID,
  ))
    messages.set(row.id, { info: { ...parsed(row), id: row.id, sessionID }, parts: [] });
  for (const row of query(
    "SELECT id, message_id, data FROM part WHERE session_id = argument(0) ORDER BY id",
    sessionID,
  ))
    messages
      .get(row.message_id)
      ?.parts.push({ ...parsed(row), id: row.id, sessionID, messageID: row.message_id });
  // A newer table, whose rows are not understood. If they are all that a session has, they are kept and reported.
  const newer =
    messages.size === 0 &&
    query("SELECT name FROM main.sqlite_schema WHERE name = 'session_message'").length > 0;
  return [
    ...query("SELECT * FROM session WHERE id = argument(0)", sessionID).map(sessionLine),
    ...messages.values(),
    ...(newer ? query("SELECT * FROM session_message WHERE session_id = argument(0)", sessionID) : []),
  ];
}

/** A sum, not a maximum: it also moves when an older row is changed after the clock was set back. */
const changesIn = (table: string) =>
  `(SELECT count(*) || ':' || total(time_updated % 1000000007) FROM ${table} WHERE session_id = s.id)`;

export const reader: Reader = {
  source: "opencode",
  rewinds: "list",
  lineOf,
  passesOver: ["compaction", "summary"],
  agentVersion: (line) => asString(asObject(line.info).version),

  unfold(document) {
    const { info, messages } = asObject(document);
    const known =
      typeof asObject(info).id === "string" && isObject(asObject(info).time) && Array.isArray(messages);
    return known ? [rest(asObject(document), "messages") ?? {}, ...messages] : undefined;
  },

  database: {
    tables: ["session", "message", "part"],
    otherTables: [
      "__drizzle_migrations",
      "account",
      "account_state",
      "control_account",
      "event",
      "event_sequence",
      "permission",
      "project",
      "session_message",
      "session_share",
      "todo",
      "workspace",
    ],
    sessions: (query) =>
      query(
        `SELECT *, ${changesIn("message")} || ' ' || ${changesIn("part")} AS "$changes" FROM session s ORDER BY time_created`,
      ).map(({ $changes, ...row }) => ({
        first: sessionLine(row),
        version: `${row.time_updated} ${$changes}`,
      })),
    lines: linesIn,
  },

  identify(lines, _file, opening) {
    const [first = {}] = lines;
    const info = asObject(first.info);
    return {
      sourceId: asString(info.id) ?? opening.fingerprint,
      parentKey: asString(info.parentID),
      workdir: folderOf(info.directory),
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
    throw notA("an opencode message", 'its "info" needs an "id" and a "role"');
  },
};
