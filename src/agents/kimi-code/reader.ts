/** Reads Kimi Code's `SESSION/agents/AGENT/wire.jsonl`, a log of every change to the agent's state. */
import { isDeepStrictEqual } from "node:util";
import { opaque, readContent, readUrl } from "../../context/dialects/parts.js";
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
import { type Part, type ToolResultPart, textOf, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { folderAbove, reported } from "../fields.js";
import { folderOf, foreign, type Identity, isoTime, type Reader, type SourceFile } from "../reader.js";
import { markTyped } from "../typed-prompt.js";

const origin = "kimi-code";
const STATE = "../../state.json";

/** The alias that Kimi Code gives to a model that `KIMI_MODEL_NAME` names. */
const ENVIRONMENT_ALIAS = "__kimi_env_model__";

/** The kinds of line that are not conversation, each as `group.name`. */
const BOOKKEEPING = {
  agent: ["switched"],
  auto_review: ["ancestry_recorded", "decision"],
  changeNotifier: ["snapshot"],
  config: ["update"],
  context: ["undone"],
  cron: ["add", "cursor", "delete"],
  environment: ["set_binding"],
  file_history: ["checkpoint", "tracked"],
  full_compaction: ["begin", "cancel", "complete"],
  goal: ["clear", "create", "update"],
  interaction: ["request", "resolved"],
  interruptionReminder: ["recorded", "requested"],
  llm: ["request", "tools_snapshot"],
  mcp: ["server_failed", "server_failure_resolved", "tools_discovered"],
  micro_compaction: ["apply"],
  permission: ["record_approval_result", "set_mode"],
  plan: ["revision"],
  plan_mode: ["cancel", "enter", "exit"],
  plugin: ["session_start"],
  profile: ["bind"],
  prompt: ["aborted", "completed", "steered"],
  step: ["begin", "end"],
  subagent: ["cancelled", "completed", "failed", "spawned", "started", "suspended"],
  swarm_mode: ["enter", "exit"],
  task: ["started", "terminated"],
  tool_select: ["initialized", "tools_changed"],
  tools: [
    "register_user_tool",
    "reset_active_tools",
    "set_active_tools",
    "settled",
    "unregister_user_tool",
    "update_store",
  ],
  tower_mode: ["enter", "exit"],
  turn: ["cancel", "ended", "prompt", "steer"],
  usage: ["record"],
};

const isInSession = (file: SourceFile) => folderAbove(file, 1) === "agents";
const stateOf = (file: SourceFile) => (isInSession(file) ? asObject(file.values(STATE)[0]) : {});

function readPlain(part: Json): ToolResultPart["content"][number] {
  const { type, text, imageUrl } = asObject(part);
  if (type === "text" && typeof text === "string") return textPart(text);
  const url = asString(asObject(imageUrl).url);
  return url?.startsWith("data:") ? { type: "image", ...readUrl(url) } : opaque(part);
}

function readPart(part: Json): Part {
  const fields = asObject(part);
  return typeof fields.think === "string"
    ? { type: "reasoning", text: fields.think, extra: rest(fields, "type", "think") }
    : readPlain(part);
}

function readResult(
  callId: Json | undefined,
  output: Json | undefined,
  isError: Json | undefined,
): ToolResultPart {
  const { content } = readContent(output, readPlain);
  const exit = isError === true && /exit code: (\d{1,3})\.?$/.exec(textOf(content).slice(-40));
  const exitCode = exit ? Number(exit[1]) : undefined;
  return {
    type: "tool_result",
    callId: asString(callId) ?? "",
    content,
    isError: isError === true,
    exitCode,
  };
}

function readCall(call: Json): Part {
  const fields = asObject(call);
  const { name, arguments: text } = { ...fields, ...asObject(fields.function) };
  return {
    type: "tool_call",
    id: asString(fields.id) ?? "",
    name: asString(name) ?? "unknown",
    rawInput: asString(text) ?? "{}",
  };
}

/** Reads a message that was logged whole, such as a prompt or one migrated from the older Kimi CLI. */
function readMessage(line: JsonObject, memory: JsonObject, { parentKey }: Identity): Draft {
  const given = asObject(line.message);
  const native = { ...line, message: rest(given, "content", "toolCalls") };
  if (given.role === "tool")
    return {
      type: "message",
      role: "tool",
      origin,
      content: [readResult(given.toolCallId, given.content, given.isError)],
      native,
    };
  const { role } = given;
  if (role !== "user" && role !== "assistant" && role !== "system") return foreign(line, role);
  const content = [
    ...readContent(given.content, readPart).content,
    ...asArray(given.toolCalls).map(readCall),
  ];
  const message: MessageDraft = { type: "message", role, origin, content, native };
  if (role !== "user") return message;
  const { kind = "user" } = asObject(given.origin);
  // A subagent's task arrives as a `system_trigger`, but counts as the prompt that starts its turn.
  if (kind !== "user" && !(parentKey && kind === "system_trigger")) message.voice = "injected";
  else if (tokens(memory.steered) === 0) markTyped(message);
  else {
    message.voice = "queued";
    memory.steered = tokens(memory.steered) - 1;
  }
  return message;
}

function readEvent(line: JsonObject, memory: JsonObject): Draft {
  const event = asObject(line.event);
  const message = (role: "assistant" | "tool", part: Part, others: JsonObject | undefined): Draft => ({
    type: "message",
    role,
    origin,
    content: [part],
    ...(role === "assistant" && { model: asString(memory.model), responseId: asString(event.stepUuid) }),
    native: { ...line, event: others },
  });
  if (event.type === "content.part")
    return message("assistant", readPart(event.part ?? null), rest(event, "part"));
  if (event.type === "tool.call") {
    const id = asString(event.toolCallId) ?? "";
    const name = asString(event.name) ?? "unknown";
    return message("assistant", { type: "tool_call", id, name, input: event.args }, rest(event, "args"));
  }
  if (event.type === "step.end") return readStepEnd(line, memory);
  if (event.type !== "tool.result") return foreign(line, event.type);
  const result = asObject(event.result);
  return message("tool", readResult(event.toolCallId, result.output, result.isError), {
    ...event,
    result: rest(result, "output"),
  });
}

/** Remembers the model behind `alias`, which is the user's name for it and is all that usage lines have. */
function noteModel(memory: JsonObject, alias: Json | undefined, model: Json | undefined): void {
  if (typeof model !== "string") return;
  memory.model = model;
  if (typeof alias === "string") memory.models = { ...asObject(memory.models), [alias]: model };
}

const modelNamed = (memory: JsonObject, alias: Json | undefined) =>
  asString(asObject(memory.models)[stringOf(alias)]);

function usageOf(line: JsonObject, memory: JsonObject): UsageDraft | undefined {
  const counts = asObject(line.usage);
  const input = tokens(counts.inputOther);
  const output = tokens(counts.output);
  const cacheRead = tokens(counts.inputCacheRead);
  const cacheWrite = tokens(counts.inputCacheCreation);
  // Forks copy the log. A key made of the request's time and counts makes a copied request count once.
  const key =
    line.time === undefined ? undefined : `kimi:${stringOf(line.time)}:${input}-${output}-${cacheRead}`;
  const alias = line.model === ENVIRONMENT_ALIAS ? undefined : asString(line.model);
  const model = modelNamed(memory, line.model) ?? alias;
  return reported({ key, input, output, cacheRead, cacheWrite, model });
}

function readUsage(line: JsonObject, memory: JsonObject): Draft {
  if (line.usageScope === "turn") {
    memory.model = modelNamed(memory, line.model);
    memory.stepUsage = line;
  }
  const usage = usageOf(line, memory);
  return usage ? { type: "usage", usage, native: line } : foreign(line, line.type);
}

/**
 * Newer versions log no `llm.request`, and name a step's model only at the step's end, after its usage. If
 * the usage was counted under another name, it is reported again with the same key, which replaces it.
 */
function readStepEnd(line: JsonObject, memory: JsonObject): Draft {
  const { model, usage: counts } = asObject(line.event);
  const reportedLine = asObject(memory.stepUsage);
  memory.stepUsage = undefined;
  const earlier = isDeepStrictEqual(counts, reportedLine.usage) ? usageOf(reportedLine, memory) : undefined;
  noteModel(memory, earlier && reportedLine.model, model);
  if (!earlier?.key || typeof model !== "string" || earlier.model === model) return foreign(line, "step.end");
  return { type: "usage", usage: { ...earlier, model }, native: line };
}

/** Returns a compaction's summary, which is text or, in old logs, a whole message. */
const summaryOf = ({ summary, contextSummary }: JsonObject): string | undefined =>
  isObject(summary)
    ? textOf(readContent(summary.content, readPlain).content)
    : asString(summary ?? contextSummary);

function readLine(line: JsonObject, memory: JsonObject, identity: Identity): Draft {
  const { type } = line;
  if (type === "context.append_message") return readMessage(line, memory, identity);
  if (type === "context.append_loop_event") return readEvent(line, memory);
  if (type === "usage.record") return readUsage(line, memory);
  if (type === "context.clear" || (type === "context.undo" && tokens(line.count) > 0))
    return { type: "rewind", to: 1, native: line };
  const summary = type === "context.apply_compaction" ? summaryOf(line) : undefined;
  if (summary !== undefined) return { type: "compaction", summary, native: rest(line, "summary") };
  if (type === "llm.request") noteModel(memory, line.modelAlias ?? line.model, line.model);
  // Kimi Code logs typed text twice: as a `turn.*` line, then as a message. `steered` counts the texts typed
  // mid-turn (`turn.steer`) whose messages have not been read yet.
  if (type === "turn.prompt") memory.steered = 0;
  if (type === "turn.steer" && asObject(line.origin).kind === "user")
    memory.steered = tokens(memory.steered) + 1;
  return foreign(line, type, type === "turn.ended" ? asString(asObject(line.error).message) : undefined);
}

export const reader: Reader = {
  source: "kimi-code",
  version: 2,
  keepsBeside: /\/state\.json$/,
  passesOver: [
    "forked",
    "metadata",
    ...Object.entries(BOOKKEEPING).flatMap(([group, names]) => names.map((name) => `${group}.${name}`)),
  ],
  agentVersion: (line) => (line.type === "metadata" ? asString(line.app_version) : undefined),

  recognizes: (line) =>
    (line.type === "metadata" && "protocol_version" in line && "created_at" in line) ||
    /^context\.append_(?:message|loop_event)$/.test(asString(line.type) ?? ""),

  companions(file) {
    const { title, isCustomTitle } = stateOf(file);
    return file.folder === "main" && typeof title === "string" && title
      ? [{ $title: title, isCustomTitle }]
      : [];
  },
  companionFiles: () => [STATE],

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const state = stateOf(file);
    const session = (isInSession(file) && folderAbove(file, 2)) || opening.fingerprint;
    const common = {
      workdir: folderOf(state.workDir ?? state.cwd),
      createdAt: isoTime(first.created_at ?? first.time),
    };
    if (!isInSession(file) || file.folder === "main") return { ...common, sourceId: session };
    const parent = asString(asObject(asObject(state.agents)[file.folder]).parentAgentId) ?? "main";
    const parentKey = parent === "main" ? session : `${session}/${parent}`;
    return { ...common, sourceId: file.folder, key: `${session}/${file.folder}`, parentKey };
  },

  read(line, memory, identity) {
    if (typeof line.$title === "string")
      return {
        draft: { type: "update", [line.isCustomTitle ? "title" : "agentTitle"]: line.$title },
        key: "title",
      };
    const draft = readLine(line, memory, identity);
    draft.time = isoTime(line.time);
    // The model is part of the comparison, so that usage which was imported under an alias is replaced.
    if (draft.usage && draft.usage.model !== line.model)
      return { draft, dedupeKey: [line, draft.usage.model ?? null] };
    return line.type === "context.undo" ? { draft, turns: tokens(line.count) } : { draft };
  },

  children: (stem) => (stem === "wire" ? [{ folder: "../../agents", prefix: "wire.jsonl", deep: true }] : []),
};
