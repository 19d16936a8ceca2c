/** Reads GitHub Copilot CLI's event log. A subagent's events are interleaved with its parent's. */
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
import { type Part, type ToolResultPart, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { asInteger, reported } from "../fields.js";
import { folderOf, foreign, isoTime, type Reader, type SourceEntry, uuidIn } from "../reader.js";
import { withoutRepeats } from "../repeated-output.js";
import { markTyped } from "../typed-prompt.js";
import { lineOf } from "./lines.js";

const origin = "copilot-cli";
const WORKSPACE = "workspace.yaml";

// Recent versions of Copilot CLI report each request's usage. Older versions report only totals, on exit, so
// a session that was killed has no usage.

const COUNTS = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];

/** Converts token counts to a usage report. Copilot's `cost` is ignored: it counts premium requests. */
function usageOf(counts: JsonObject, key: string, model: string | undefined): UsageDraft | undefined {
  const prompt = splitPrompt(counts.inputTokens, counts.cacheReadTokens, counts.cacheWriteTokens);
  return reported({ key, ...prompt, output: tokens(counts.outputTokens), model });
}

function requestUsage(line: JsonObject, memory: JsonObject): UsageDraft | undefined {
  const counts = asObject(asObject(line.data).usage);
  memory.itemized = true;
  return usageOf(counts, `copilot:${stringOf(line.id)}`, asString(counts.model));
}

/**
 * Returns the usage that a shutdown event adds, per model, or nothing if each request reported its own. After
 * a resume, the event's totals either continue from the previous shutdown or restart at zero. They are taken
 * to continue if no count has fallen, and the number of requests has grown by at least the number of replies
 * since that shutdown.
 */
function shutdownUsage(line: JsonObject, memory: JsonObject): UsageDraft[] {
  const metrics = Object.entries(asObject(asObject(line.data).modelMetrics));
  const models = metrics.map(([model, fields]): [string, JsonObject] => {
    const { usage, requests } = asObject(fields);
    const counts = COUNTS.map((name) => [name, tokens(asObject(usage)[name])] as const);
    return [model, { ...Object.fromEntries(counts), requests: tokens(asObject(requests).count) }];
  });
  const before = asObject(memory.totals);
  const now = Object.fromEntries(models);
  const requests = (totals: JsonObject) =>
    Object.values(totals).reduce<number>((sum, counts) => sum + tokens(asObject(counts).requests), 0);
  const continues =
    requests(now) >= requests(before) + tokens(memory.replies) &&
    Object.entries(before).every(([model, counts]) =>
      COUNTS.every((name) => tokens(asObject(now[model])[name]) >= tokens(asObject(counts)[name])),
    );
  const { itemized } = memory;
  Object.assign(memory, { totals: models.length > 0 ? now : before, replies: 0, itemized: undefined });
  if (itemized) return [];
  return models.flatMap(([model, counts]) => {
    const earlier = continues ? asObject(before[model]) : {};
    const added = COUNTS.map((name) => [name, tokens(counts[name]) - tokens(earlier[name])]);
    return usageOf(Object.fromEntries(added), `copilot:${stringOf(line.id)}:${model}`, model) ?? [];
  });
}

function readRequest(request: Json): Part {
  const fields = asObject(request);
  return {
    type: "tool_call",
    id: asString(fields.toolCallId) ?? "",
    name: asString(fields.name) ?? "unknown",
    ...(typeof fields.arguments === "string" ? { rawInput: fields.arguments } : { input: fields.arguments }),
    extra: rest(fields, "toolCallId", "name", "arguments"),
  };
}

function readMessage(line: JsonObject, data: JsonObject, role: "user" | "assistant"): MessageDraft {
  const text = asString(data.content);
  const reasoning = asString(data.reasoningText);
  const calls = asArray(data.toolRequests).map(readRequest);
  const taken = [
    text === undefined ? "" : "content",
    reasoning ? "reasoningText" : "",
    calls[0] ? "toolRequests" : "",
  ];
  return {
    type: "message",
    role,
    origin,
    content: [
      ...(reasoning ? [{ type: "reasoning", text: reasoning } as const] : []),
      ...(text ? [textPart(text)] : []),
      ...calls,
    ],
    shape: text === undefined ? "absent" : undefined,
    model: asString(data.model),
    native: { ...line, data: rest(data, ...taken) ?? {} },
  };
}

function readResult(line: JsonObject, data: JsonObject): MessageDraft {
  const isError = data.success === false;
  const [field, name] = isError && !data.result ? ["error", "message"] : ["result", "content"];
  const text = asString(asObject(data[field])[name]);
  const { exitCode } = asObject(data.shellExecution);
  const result: ToolResultPart = {
    type: "tool_result",
    callId: asString(data.toolCallId) ?? "",
    content: text === undefined ? [] : [textPart(text)],
    shape: text === undefined ? "absent" : undefined,
    isError,
    exitCode: asInteger(exitCode),
  };
  const others = text === undefined ? data : { ...data, [field]: rest(asObject(data[field]), name) ?? {} };
  const native = withoutRepeats({ ...line, data: others }, result);
  return { type: "message", role: "tool", origin, content: [result], native };
}

function readEvent(line: JsonObject, memory: JsonObject): Draft {
  const data = asObject(line.data);
  switch (line.type) {
    case "user.message": {
      const message = readMessage(line, data, "user");
      // `source` is set on messages that a skill, a schedule or another agent sent.
      if (data.source && data.source !== "user") message.voice = "injected";
      else if (data.delivery === "steering") message.voice = "queued";
      else markTyped(message);
      return message;
    }
    case "assistant.message":
      memory.replies = tokens(memory.replies) + 1;
      return readMessage(line, data, "assistant");
    case "tool.execution_complete":
      return readResult(line, data);
    case "session.usage_record":
      return { ...foreign(line, line.type), usage: requestUsage(line, memory) };
    case "session.compaction_complete":
      return typeof data.summaryContent === "string" && !line.agentId
        ? { type: "compaction", summary: data.summaryContent, native: line }
        : foreign(line, line.type);
    default:
      return foreign(line, line.type, line.type === "session.error" ? asString(data.message) : undefined);
  }
}

/** Reads the session's name from `workspace.yaml`. An unnamed session has its first prompt there. */
function nameIn(yaml = ""): Json[] {
  const value = /^name: ([^|>\r\n].*?)\r?$/m.exec(yaml)?.[1];
  if (!value) return [];
  const name = /^'.*'$/.test(value)
    ? value.slice(1, -1).replaceAll("''", "'")
    : (asString(tryParse(value)) ?? value);
  return [{ $name: name, byUser: /^user_named: true/m.test(yaml) }];
}

export const reader: Reader = {
  source: "copilot-cli",
  rewinds: "list",
  lineOf,
  keepsBeside: /\/workspace\.yaml$/,
  passesOver: [
    "abort",
    ...["reasoning", "turn_end", "turn_start"].map((kind) => `assistant.${kind}`),
    "hook.end",
    "hook.start",
    "permission.completed",
    "permission.requested",
    ...["compaction_complete", "compaction_start", "context_changed", "error", "info", "mode_changed"]
      .concat("model_change", "plan_changed", "resume", "shutdown", "start", "task_complete", "truncation")
      .concat("usage_checkpoint", "usage_record", "warning", "workspace_file_changed")
      .map((kind) => `session.${kind}`),
    "skill.invoked",
    ...["completed", "configured", "failed", "selected", "started"].map((kind) => `subagent.${kind}`),
    "system.message",
    "system.notification",
    "tool.execution_start",
  ],
  agentVersion: (line) => asString(asObject(line.data).copilotVersion),

  recognizes: (line) =>
    isObject(line.data) &&
    "parentId" in line &&
    /^(?:session|user|assistant|tool)\./.test(asString(line.type) ?? ""),

  companions: (file) => (file.stem === "events" ? nameIn(file.text(WORKSPACE)) : []),
  companionFiles: () => [WORKSPACE],

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const data = asObject(first.data);
    return {
      sourceId: asString(data.sessionId) ?? uuidIn(file.stem) ?? uuidIn(file.folder) ?? opening.fingerprint,
      workdir: folderOf(asObject(data.context).cwd),
      createdAt: isoTime(data.startTime ?? first.timestamp),
    };
  },

  read(line, memory) {
    if (typeof line.$name === "string")
      return { draft: { type: "update", [line.byUser ? "title" : "agentTitle"]: line.$name }, key: "name" };
    const draft = readEvent(line, memory);
    const key = asString(line.id);
    const time = isoTime(line.timestamp);
    draft.time = time;
    if (draft.type === "message" && (line.agentId || asObject(line.data).parentToolCallId))
      draft.voice = "sidechain";
    if (line.type !== "session.shutdown") return { draft, key };
    const totals = shutdownUsage(line, memory).map(
      (usage): SourceEntry => ({
        draft: { type: "usage", usage, time },
        key: usage.key,
        dedupeKey: usage.key,
      }),
    );
    return [{ draft, key }, ...totals];
  },
};
