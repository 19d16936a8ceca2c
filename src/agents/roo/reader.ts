/** Reads a task folder of Roo Code, older Cline or Kilo Code: the API history, plus usage from the UI log. */
import { readAnthropic, writeBlock } from "../../context/dialects/anthropic.js";
import { writeContent } from "../../context/dialects/parts.js";
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import { textOf } from "../../model/message.js";
import type { Draft, MessageDraft, SessionRecord } from "../../model/records.js";
import { isChatMessage } from "../chat-reader.js";
import { only } from "../fields.js";
import { folderOf, foreign, isoTime, type Reader, type RebuildContext, type SourceFile } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";
import { taggedPrompt, textIn, withToolBlocks } from "./text-tools.js";
import { latestModel, noteModel, readMetrics, readRequest, requestLines } from "./usage.js";

const STEM = "api_conversation_history";
const UI_LOG = "ui_messages.json";
const METADATA = "task_metadata.json";
/** Matches the start of a message that the agent sends in the user's role. */
const NOTICE = /^\[(?:\w+(?: for .*)?\] Result:|ERROR\]|TASK RESUMPTION\])/;
const WORKING_DIRECTORY = /# Current (?:Working|Workspace) Directory \((.{1,4000}?)\) Files/;
/** Matches the exit code near the start of a command's result, in the wordings of both agents. */
const EXIT_CODE = /^Command (?:executed|failed|execution)\b[\s\S]{0,400}?[Ee]xit code:? (\d{1,3})\b/;

const readNearby = (file: SourceFile, name: string) => (file.stem === STEM ? file.values(name).flat() : []);

/** Reads a task's metadata. Roo Code keeps it in the task's folder, and Cline in one list of all tasks. */
function factsOf(file: SourceFile): JsonObject {
  const [own] = readNearby(file, "history_item.json");
  return asObject(
    own ?? readNearby(file, "../../state/taskHistory.json").find((item) => asObject(item).id === file.folder),
  );
}

/** Returns the model in a prompt's environment details, which is the only place where Roo Code names it. */
function modelIn(text: string): string | undefined {
  const start = text.lastIndexOf("<environment_details>");
  return start < 0 ? undefined : /^<model>([^<\n]+)<\/model>/m.exec(text.slice(start))?.[1];
}

function markPrompt(message: MessageDraft): void {
  const { content } = message;
  // If the agent tagged the typed text, or is reporting to the model, then all the untagged text is its own.
  const isWrapped =
    NOTICE.test(textOf(content)) ||
    content.some(
      (part) =>
        part.type === "tool_result" || (part.type === "text" && taggedPrompt(part.text) !== undefined),
    );
  markTyped(message, isWrapped ? taggedPrompt : typedPrompt);
}

function readMessage(line: JsonObject, memory: JsonObject, file: SourceFile): Draft {
  const message = readAnthropic(only(line, "role", "content"));
  const info = asObject(line.modelInfo);
  const named = asString(line.model ?? info.modelId);
  const model =
    named ?? (line.role === "user" ? modelIn(textOf(message.content)) : undefined) ?? latestModel(memory);
  if (model) noteModel(memory, model, line.ts);
  message.model = message.role === "assistant" ? model : named;
  message.provider = asString(info.providerId);
  message.native = rest(line, "role", "content");
  if (isObject(line.metrics) && (file.stem !== STEM || file.values(UI_LOG).length === 0))
    message.usage = readMetrics(line.metrics, model);
  for (const part of message.content) {
    const code = part.type === "tool_result" && EXIT_CODE.exec(textOf(part.content))?.[1];
    if (code) part.exitCode = Number(code);
  }
  if (message.role !== "user") return message;
  markPrompt(message);
  if (line.isSummary || line.isTruncationMarker) message.voice = "injected";
  return message;
}

function lineOf(record: SessionRecord, session: RebuildContext): Json | undefined {
  if (record.type === "usage")
    return (
      record.native ?? {
        $request: record.usage?.raw,
        ts: Date.parse(record.time),
        model: record.usage?.model,
      }
    );
  if (record.type !== "message") return record.native;
  // Only the UI log's requests have keys. If the task had that log, its replies' counts would repeat them.
  if (session.keys.length > 0) session.putBeside(UI_LOG, "[]");
  const role = record.role === "tool" ? "user" : record.role;
  return { ...asObject(record.native), role, content: writeContent(record, writeBlock) };
}

export const reader: Reader = {
  source: "roo",
  version: 2,
  lineOf,
  reportsTotals: true,
  rewinds: "list",
  mistakenFor: ["anthropic-messages", "openai-chat"],
  keepsBeside: /\/(?:_index|context_history|history_item|task_metadata|taskHistory|ui_messages)\.json$/,
  passesOver: ["reasoning"],

  unfold(document, file) {
    if (!Array.isArray(document)) return undefined;
    if (file.stem === STEM)
      return document.length === 0 || document.some(isChatMessage) ? document : undefined;
    const first = isChatMessage(document[0]) ? textIn(asObject(document[0])) : "";
    return /^<(?:task|user_message)>/.test(first) && first.includes("<environment_details>")
      ? document
      : undefined;
  },

  companions(file) {
    const switches = asArray(asObject(readNearby(file, METADATA)[0]).model_usage);
    return requestLines(readNearby(file, UI_LOG).map(asObject), switches.map(asObject));
  },
  companionFiles: () => [UI_LOG, METADATA],

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const facts = factsOf(file);
    const folder = facts.workspace ?? facts.cwdOnTaskInitialization ?? facts.cwd;
    const id =
      asString(facts.id) ??
      (file.stem === STEM && /^(?:\d{13}|[\da-f-]{36})$/.test(file.folder) ? file.folder : undefined);
    return {
      sourceId: id ?? opening.fingerprint,
      tentative: id ? undefined : true,
      parentKey: asString(facts.parentTaskId),
      profile: asString(facts.mode),
      workdir: folderOf(folder ?? WORKING_DIRECTORY.exec(textIn(first))?.[1]),
      // Cline's messages have no times, but its task ids are millisecond timestamps.
      createdAt: isoTime(first.ts ?? (id?.length === 13 ? Number(id) : undefined)),
    };
  },

  read(line, memory, _identity, file) {
    if (isObject(line.$request)) return readRequest(line, memory);
    return withToolBlocks(line, memory).map((message) => {
      const isMessage = message.role !== undefined && message.type !== "reasoning";
      const draft = isMessage ? readMessage(message, memory, file) : foreign(message, message.type);
      draft.time = isoTime(message.ts);
      // Ignore the marks that condensing a task adds to its old messages, so that they are not seen as changed.
      return { draft, dedupeKey: rest(message, "condenseParent", "truncationParent") };
    });
  },
};
