/**
 * Reads Factory Droid's transcripts, whose lines resemble the pi agent's but contain Anthropic messages. The
 * model and the usage are in a separate settings file.
 */
import { readAnthropic } from "../../context/dialects/anthropic.js";
import { asArray, asObject, asString, isObject, type JsonObject, rest } from "../../model/json.js";
import type { Draft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { only, reported } from "../fields.js";
import { folderOf, foreign, isoTime, type Reader, type SourceFile, uuidIn } from "../reader.js";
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

const settingsFile = ({ stem }: SourceFile) => `${stem}.settings.json`;
const settingsOf = (file: SourceFile) => asObject(file.values(settingsFile(file))[0]);

function readTotal(settings: JsonObject): Draft {
  const counts = asObject(settings.tokenUsage);
  const usage = reported({
    input: tokens(counts.inputTokens),
    output: tokens(counts.outputTokens),
    cacheRead: tokens(counts.cacheReadTokens),
    cacheWrite: tokens(counts.cacheCreationTokens),
    model: asString(settings.model),
    raw: counts,
  });
  return usage ? { type: "usage", usage } : foreign(settings, "settings");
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

export const reader: Reader = {
  source: "droid",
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
    // The usage total covers the whole session, so a fixed key makes each newer total replace the last.
    if (isObject(line.$settings)) return { draft: readTotal(line.$settings), key: "settings" };
    const draft = readLine(line, file);
    draft.time = isoTime(line.timestamp);
    return { draft, key: asString(line.id) };
  },
};
