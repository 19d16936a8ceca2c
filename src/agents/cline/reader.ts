/**
 * Reads Cline's `ID.messages.json`, which Cline rewrites on each change, and the manifest `ID.json`. The task
 * folders of older Cline versions are read by ../roo/reader.ts.
 */
import { readAnthropic, writeBlock } from "../../context/dialects/anthropic.js";
import { readData, writeContent } from "../../context/dialects/parts.js";
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import type { ToolResultPart } from "../../model/message.js";
import type { MessageDraft, SessionRecord } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { embedded, inTag, only, reported } from "../fields.js";
import { folderOf, foreign, isoTime, knownCost, type Reader, type SourceFile } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";

const manifestFile = ({ stem }: SourceFile) => `${stem.replace(/\.messages$/, "")}.json`;

/** Reads a session's manifest, `ID.json`. A subagent has none, and is stored in its parent's folder. */
const manifestOf = (file: SourceFile, name = manifestFile(file)) =>
  file.stem.endsWith(".messages") ? asObject(file.values(name)[0]) : {};

const isBlock = (value: Json) => typeof asObject(value).type === "string";

/** The kinds of user message that Cline writes itself. Newer versions also give these a `userRunSpan` of 0. */
const OWN_KINDS = /compaction|_reminder$|_notice$/;
const OWN_PROMPT = /^\[(?:TASK RESUMPTION|SYSTEM)\]|^The user approved switching to act mode\./;

function isOwnMessage({ metadata }: JsonObject): boolean {
  const { userRunSpan, kind } = asObject(metadata);
  return userRunSpan === 0 || OWN_KINDS.test(asString(kind) ?? "");
}

function typedPart(text: string): string | undefined {
  const typed = inTag(text, "user_input") ?? typedPrompt(text);
  return OWN_PROMPT.test(typed ?? "") ? undefined : typed;
}

/** Marks a result as failed if any of the commands or files that it reports on failed. */
function markFailure(result: ToolResultPart, content: Json | undefined): void {
  const failure = [embedded(content)]
    .flat()
    .map(asObject)
    .findLast(({ success }) => success === false);
  if (!failure) return;
  result.isError = true;
  const exit = /^Command exited with code (\d{1,3})$/.exec(asString(failure.error) ?? "");
  if (exit) result.exitCode = Number(exit[1]);
}

export function readMessage(line: JsonObject): MessageDraft {
  const message = readAnthropic(only(line, "role", "content"));
  for (const [index, part] of message.content.entries()) {
    // A result may be any JSON. Converting it to text lets it be searched, and moved to a blob if long.
    const { content } = asObject(asArray(line.content)[index]);
    if (part.type === "tool_result" && (isObject(content) || !asArray(content).every(isBlock)))
      Object.assign(part, readData(content));
    if (part.type === "tool_result") markFailure(part, content);
  }
  if (message.role === "user" && isOwnMessage(line)) message.voice = "injected";
  else if (message.role === "user") markTyped(message, typedPart);
  const info = asObject(line.modelInfo);
  const metrics = asObject(line.metrics);
  const model = asString(info.id);
  return Object.assign(message, {
    time: isoTime(line.ts),
    provider: asString(info.provider),
    model,
    usage: reported({
      // A fork copies messages with their ids, so this key counts a copied request once.
      key:
        typeof line.id === "string" && typeof line.ts === "number"
          ? `cline:${line.id}:${line.ts}`
          : undefined,
      ...splitPrompt(metrics.inputTokens, metrics.cacheReadTokens, metrics.cacheWriteTokens),
      output: tokens(metrics.outputTokens),
      costUsd: knownCost(metrics.cost),
      model,
    }),
    native: rest(line, "role", "content"),
  });
}

function lineOf(record: SessionRecord): Json | undefined {
  if (record.type === "update") return { $title: record.agentTitle };
  if (record.type !== "message")
    return record.src?.key === "header" ? { $header: record.native } : record.native;
  const role = record.role === "tool" ? "user" : record.role;
  return { ...asObject(record.native), role, content: writeContent(record, writeBlock) };
}

export const reader: Reader = {
  source: "cline",
  version: 2,
  lineOf,
  rewinds: "list",
  mistakenFor: ["anthropic-messages", "openai-chat"],
  keepsBeside: /\/([^/]+)\/\1(?:\.compaction)?\.json$/,
  passesOver: ["header"],

  unfold(document) {
    const { sessionId, version, updated_at, messages } = asObject(document);
    if (typeof sessionId !== "string" || version === undefined || !updated_at || !Array.isArray(messages))
      return undefined;
    const header = only(asObject(document), "version", "sessionId", "agent", "taskType", "system_prompt");
    return messages.length > 0 ? [{ $header: header }, ...messages] : [];
  },

  companions(file) {
    const title = asString(asObject(manifestOf(file).metadata).title);
    return title ? [{ $title: title }] : [];
  },
  companionFiles: (file) => [manifestFile(file)],

  identify(lines, file, opening) {
    const [first = {}, second = {}] = lines;
    const { sessionId, agent } = asObject(first.$header);
    const sourceId = asString(sessionId) ?? opening.fingerprint;
    const parentKey = agent === "lead" ? undefined : /^([\w.-]+?)__/.exec(sourceId)?.[1];
    const manifest = manifestOf(file, parentKey && `${parentKey}.json`);
    return {
      sourceId,
      parentKey,
      profile: parentKey && asString(agent),
      workdir: folderOf(manifest.cwd),
      createdAt: isoTime(second.ts ?? manifest.started_at),
    };
  },

  read(line) {
    if (typeof line.$title === "string")
      return { draft: { type: "update", agentTitle: line.$title }, key: "title" };
    if (isObject(line.$header)) return { draft: foreign(line.$header, "header"), key: "header" };
    return { draft: readMessage(line), key: asString(line.id) };
  },

  children: () => [{ folder: ".", prefix: "", deep: false }],
};
