/** A task folder of Roo Code, or of an older Cline or Kilo Code: what was sent to the model, and what was shown. */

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
const SHOWN = "ui_messages.json";
const TYPED_TAGS = ["task", "user_message", "feedback", "answer"];
/** Before tools had a form of their own, a result was the user's text, under such a line. */
const RESULT = /^\[(?:\w+(?: for .*)?\] Result:|ERROR\]|TASK RESUMPTION\])/;
const WORKING_DIRECTORY = /# Current (?:Working|Workspace) Directory \((.{1,4000}?)\) Files/;
const COUNTS = ["tokensIn", "tokensOut", "cacheReads", "cacheWrites", "cost", "apiProtocol"];

const beside = (file: SourceFile, name: string) => (file.stem === STEM ? file.values(name).flat() : []);

function textIn({ content }: JsonObject): string {
  return (
    asString(content) ??
    asArray(content)
      .map((block) => asString(asObject(block).text) ?? "")
      .join("\n")
  );
}

/** Roo Code keeps a task's facts in its folder. Cline keeps those of all tasks in one list. */
function factsOf(file: SourceFile): JsonObject {
  const [own] = beside(file, "history_item.json");
  return asObject(
    own ?? beside(file, "../../state/taskHistory.json").find((item) => asObject(item).id === file.folder),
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
 * Recent Roo Code counts the cached tokens in `tokensIn`, and the others do not. It names the protocol, which Cline
 * never does, and a count that is less than the caches cannot include them.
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
    // A file that was read may have such tags in it. Around typed words, they begin a line near the start.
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

  companions: (file) => beside(file, SHOWN).flatMap(requestOf),
  companionFiles: () => [SHOWN],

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
      // Cline's messages have no times, but its task ids are times.
      createdAt: isoTime(first.ts ?? (id?.length === 13 ? Number(id) : undefined)),
    };
  },

  read(line) {
    if (isObject(line.$request))
      return { draft: readRequest(line, line.$request), key: `request:${stringOf(line.ts)}` };
    const draft = readMessage(line);
    draft.time = isoTime(line.ts);
    // Condensing a task marks its old messages, and leaves them in place.
    return { draft, dedupeKey: rest(line, "condenseParent", "truncationParent") };
  },
};
