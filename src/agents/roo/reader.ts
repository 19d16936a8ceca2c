/** Reads a task folder of Roo Code, older Cline or Kilo Code: the API history, plus usage from the UI log. */
import { readAnthropic } from "../../context/dialects/anthropic.js";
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
import { textOf } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { isChatMessage } from "../chat-reader.js";
import { embedded, inTag, only, reported } from "../fields.js";
import { folderOf, foreign, isoTime, knownCost, type Reader, type SourceFile } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";

const STEM = "api_conversation_history";
const UI_LOG = "ui_messages.json";
const TYPED_TAGS = ["task", "user_message", "feedback", "answer"];
/** Matches the heading of a tool result sent as user text, as versions without native tool calls did. */
const RESULT = /^\[(?:\w+(?: for .*)?\] Result:|ERROR\]|TASK RESUMPTION\])/;
const WORKING_DIRECTORY = /# Current (?:Working|Workspace) Directory \((.{1,4000}?)\) Files/;
const COUNTS = ["tokensIn", "tokensOut", "cacheReads", "cacheWrites", "cost", "apiProtocol"];

const readNearby = (file: SourceFile, name: string) => (file.stem === STEM ? file.values(name).flat() : []);

function textIn({ content }: JsonObject): string {
  if (typeof content === "string") return content;
  const texts = asArray(content).map((block) => asString(asObject(block).text) ?? "");
  return texts.join("\n");
}

/** Reads a task's metadata. Roo Code keeps it in the task's folder, and Cline in one list of all tasks. */
function factsOf(file: SourceFile): JsonObject {
  const [own] = readNearby(file, "history_item.json");
  return asObject(
    own ?? readNearby(file, "../../state/taskHistory.json").find((item) => asObject(item).id === file.folder),
  );
}

function requestOf(shown: Json): Json[] {
  const { say, text, ts, partial, modelInfo } = asObject(shown);
  if (say !== "api_req_started" || partial) return [];
  const counts = only(asObject(embedded(text)), ...COUNTS);
  return tokens(counts.tokensIn) + tokens(counts.tokensOut) > 0
    ? [{ $request: counts, ts, model: asObject(modelInfo).modelId }]
    : [];
}

/**
 * Reads a request's usage. Recent Roo Code includes cached tokens in `tokensIn`, but older versions and Cline
 * do not. They are taken to be included if the request has `apiProtocol`, which Cline never writes, and
 * `tokensIn` is at least the number of cached tokens.
 */
function readRequest({ ts, model }: JsonObject, counts: JsonObject): Draft {
  const prompt = tokens(counts.tokensIn);
  const cacheRead = tokens(counts.cacheReads);
  const cacheWrite = tokens(counts.cacheWrites);
  const includesCaches = counts.apiProtocol !== undefined && prompt >= cacheRead + cacheWrite;
  const usage = reported({
    ...(includesCaches
      ? splitPrompt(prompt, cacheRead, cacheWrite)
      : { input: prompt, cacheRead, cacheWrite }),
    output: tokens(counts.tokensOut),
    costUsd: knownCost(counts.cost),
    model: asString(model),
    raw: counts,
  });
  return { type: "usage", usage, time: isoTime(ts) };
}

function readMessage(line: JsonObject): Draft {
  if (line.type === "reasoning") return foreign(line, line.type);
  const message = readAnthropic(only(line, "role", "content"));
  const info = asObject(line.modelInfo);
  message.model = asString(line.model ?? info.modelId);
  message.provider = asString(info.providerId);
  message.native = rest(line, "role", "content");
  if (message.role !== "user") return message;
  const isResult = RESULT.test(textOf(message.content));
  markTyped(message, (text) => {
    // Quoted files may contain these tags too, so a tag counts only at a line's start, near the top.
    const tag = TYPED_TAGS.find((name) => `\n${text.slice(0, 1000)}`.includes(`\n<${name}>`));
    return (tag && inTag(text, tag)) ?? (isResult ? undefined : typedPrompt(text));
  });
  if (line.isSummary || line.isTruncationMarker) message.voice = "injected";
  return message;
}

export const reader: Reader = {
  source: "roo",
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

  companions: (file) => readNearby(file, UI_LOG).flatMap(requestOf),
  companionFiles: () => [UI_LOG],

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

  read(line) {
    if (isObject(line.$request))
      return { draft: readRequest(line, line.$request), key: `request:${stringOf(line.ts)}` };
    const draft = readMessage(line);
    draft.time = isoTime(line.ts);
    // Ignore the marks that condensing a task adds to its old messages, so that they are not seen as changed.
    return { draft, dedupeKey: rest(line, "condenseParent", "truncationParent") };
  },
};
