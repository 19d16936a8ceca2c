/** Reads Kimi Code's `SESSION/agents/AGENT/wire.jsonl`, a log of every change to the agent's state. */
import { opaque, readContent, readUrl } from "../../context/dialects/parts.js";
import { asArray, asObject, asString, type Json, type JsonObject, rest, stringOf } from "../../model/json.js";
import { type Part, type ToolResultPart, textOf, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { folderAbove, reported } from "../fields.js";
import { folderOf, foreign, type Identity, isoTime, type Reader, type SourceFile } from "../reader.js";
import { markTyped } from "../typed-prompt.js";

const origin = "kimi-code";
const STATE = "../../state.json";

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
  if (event.type !== "tool.result") return foreign(line, event.type);
  const result = asObject(event.result);
  return message("tool", readResult(event.toolCallId, result.output, result.isError), {
    ...event,
    result: rest(result, "output"),
  });
}

function readUsage(line: JsonObject): Draft {
  const counts = asObject(line.usage);
  const input = tokens(counts.inputOther);
  const output = tokens(counts.output);
  const cacheRead = tokens(counts.inputCacheRead);
  const cacheWrite = tokens(counts.inputCacheCreation);
  // Forks copy the log. A key made of the request's time and counts makes a copied request count once.
  const key =
    line.time === undefined ? undefined : `kimi:${stringOf(line.time)}:${input}-${output}-${cacheRead}`;
  const usage = reported({ key, input, output, cacheRead, cacheWrite, model: asString(line.model) });
  return usage ? { type: "usage", usage, native: line } : foreign(line, line.type);
}

function readLine(line: JsonObject, memory: JsonObject, identity: Identity): Draft {
  const { type, summary } = line;
  if (type === "context.append_message") return readMessage(line, memory, identity);
  if (type === "context.append_loop_event") return readEvent(line, memory);
  if (type === "usage.record") return readUsage(line);
  if (type === "context.clear" || (type === "context.undo" && tokens(line.count) > 0))
    return { type: "rewind", to: 1, native: line };
  if (type === "context.apply_compaction" && typeof summary === "string")
    return { type: "compaction", summary, native: rest(line, "summary") };
  if (type === "llm.request") memory.model = asString(line.modelAlias ?? line.model);
  // Kimi Code logs typed text twice: as a `turn.*` line, then as a message. `steered` counts the texts typed
  // mid-turn (`turn.steer`) whose messages have not been read yet.
  if (type === "turn.prompt") memory.steered = 0;
  if (type === "turn.steer" && asObject(line.origin).kind === "user")
    memory.steered = tokens(memory.steered) + 1;
  return foreign(line, type);
}

export const reader: Reader = {
  source: "kimi-code",
  keepsBeside: /\/state\.json$/,
  passesOver: [
    "agent.switched",
    "config.update",
    "context.undone",
    ...["begin", "cancel", "complete"].map((kind) => `full_compaction.${kind}`),
    "llm.request",
    "llm.tools_snapshot",
    "metadata",
    "micro_compaction.apply",
    "permission.record_approval_result",
    "permission.set_mode",
    ...["cancel", "enter", "exit"].map((kind) => `plan_mode.${kind}`),
    "step.begin",
    "step.end",
    ...["register_user_tool", "set_active_tools", "unregister_user_tool", "update_store"].map(
      (kind) => `tools.${kind}`,
    ),
    ...["cancel", "prompt", "steer"].map((kind) => `turn.${kind}`),
    "usage.record",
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
    return line.type === "context.undo" ? { draft, turns: tokens(line.count) } : { draft };
  },

  children: (stem) => (stem === "wire" ? [{ folder: "../../agents", prefix: "wire.jsonl", deep: true }] : []),
};
