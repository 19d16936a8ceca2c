/**
 * Reads Factory Droid's transcripts, whose lines resemble the pi agent's but contain Anthropic messages. The
 * model and the usage are in a separate settings file.
 */
import { readAnthropic, writeBlock } from "../../context/dialects/anthropic.js";
import { writeContent } from "../../context/dialects/parts.js";
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import type { Draft, SessionRecord } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { only, reported } from "../fields.js";
import {
  digest,
  folderOf,
  foreign,
  isoTime,
  type Reader,
  type RebuildContext,
  type SourceEntry,
  type SourceFile,
  uuidIn,
} from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";

const HEADER = [
  "type",
  "id",
  "title",
  "sessionTitle",
  "version",
  "cwd",
  "callingSessionId",
  "callingToolUseId",
];
const ATTACHED = /^Contents of \S.{0,4096} \(lines? \d/;

const settingsFile = ({ stem }: { stem: string }) => `${stem}.settings.json`;
const settingsOf = (file: SourceFile) => asObject(file.values(settingsFile(file))[0]);

function readTotal(settings: JsonObject): SourceEntry {
  const counts = asObject(settings.tokenUsage);
  const usage = reported({
    input: tokens(counts.inputTokens),
    output: tokens(counts.outputTokens),
    cacheRead: tokens(counts.cacheReadTokens),
    cacheWrite: tokens(counts.cacheCreationTokens),
    model: asString(settings.model),
  });
  const key = `total:${digest(JSON.stringify(counts))}`;
  return { draft: { type: "usage", usage, native: settings }, key, isTotal: true };
}

function readLine(line: JsonObject, file: SourceFile): Draft {
  if (line.type === "session_start") {
    const title = asString(line.sessionTitle);
    const fact = line.isSessionTitleManuallySet ? "title" : "agentTitle";
    const native = only(line, ...HEADER);
    return title && title !== "New Session"
      ? { type: "update", [fact]: title, native }
      : foreign(native, line.type);
  }
  if (line.type === "compaction_state" && typeof line.summaryText === "string")
    return { type: "compaction", summary: line.summaryText, native: rest(line, "summaryText") };
  if (line.type !== "message") return foreign(line, line.type);
  const message = readAnthropic(line.message);
  message.native = rest(line, "message");
  if (message.role === "assistant") message.model ??= asString(settingsOf(file).model);
  if (message.role !== "user") return message;
  if (message.extra?.visibility === "llm_only") message.voice = "injected";
  else markTyped(message, (text) => (ATTACHED.test(text) ? undefined : typedPrompt(text)));
  return message;
}

function lineOf(record: SessionRecord, session: RebuildContext): Json | undefined {
  const native = asObject(record.native);
  if (record.type === "usage")
    return { $settings: record.native ?? { model: record.usage?.model, tokenUsage: record.usage?.raw } };
  if (record.type === "foreign" && record.kind === "settings") return { $settings: native };
  if (record.type === "update" && record.title) return { ...native, isSessionTitleManuallySet: true };
  if (record.type === "compaction") return { ...native, summaryText: record.summary };
  if (record.type !== "message") return record.native;
  // A message has a provider only if its own line names the model.
  const { role, responseId, provider, model, usage, extra } = record;
  session.putBeside(settingsFile(session), JSON.stringify({ model }));
  const message = {
    id: responseId,
    role: role === "tool" ? "user" : role,
    content: writeContent(record, writeBlock),
    model: provider && model,
    usage: usage?.raw,
    ...extra,
  };
  return { ...native, message };
}

export const reader: Reader = {
  source: "droid",
  version: 2,
  lineOf,
  reportsTotals: true,
  mistakenFor: ["pi"],
  keepsBeside: /\.settings\.json$/,
  passesOver: ["session_end", "session_start", "settings", "todo_state"],

  recognizes(line) {
    if ((line.type === "session_start" || line.type === "todo_state") && typeof line.id === "string")
      return 2;
    const { role, content } = asObject(line.message);
    if (line.type !== "message" || typeof line.timestamp !== "string" || !role) return 0;
    const types = asArray(content).map((block) => asObject(block).type);
    return types.includes("tool_use") || types.includes("tool_result") ? 2 : 1;
  },

  companions(file) {
    const settings = settingsOf(file);
    return isObject(settings.tokenUsage) ? [{ $settings: only(settings, "model", "tokenUsage") }] : [];
  },
  companionFiles: (file) => [settingsFile(file)],

  identify(lines, file, opening) {
    const [first = {}, second = {}] = lines;
    const header = first.type === "session_start" ? first : {};
    return {
      sourceId: asString(header.id) ?? uuidIn(file.stem) ?? opening.fingerprint,
      parentKey: asString(header.callingSessionId),
      workdir: folderOf(header.cwd),
      createdAt: isoTime(first.timestamp ?? second.timestamp),
    };
  },

  read(line, _memory, _identity, file) {
    if (isObject(line.$settings)) return readTotal(line.$settings);
    const draft = readLine(line, file);
    draft.time = isoTime(line.timestamp);
    return { draft, key: asString(line.id) };
  },
};
