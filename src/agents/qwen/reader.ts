/** Reads Qwen Code's transcripts: Claude Code-style lines that contain Gemini messages. */
import { readGemini } from "../../context/dialects/gemini.js";
import { asArray, asObject, asString, isObject, type JsonObject, rest } from "../../model/json.js";
import { textOf } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { reported } from "../fields.js";
import { folderOf, foreign, type Identity, isoTime, type Reader, uuidIn } from "../reader.js";
import { withoutRepeats } from "../repeated-output.js";
import { markTyped } from "../typed-prompt.js";
import { lineOf } from "./lines.js";

/**
 * Builds a usage report. Some providers leave reasoning tokens out of `output`, so the output count is the
 * larger of `output` and the total minus the prompt.
 */
function usageOf(
  line: JsonObject,
  model: unknown,
  [prompt, cached, output, total]: unknown[],
): UsageDraft | undefined {
  return reported({
    // A branched session copies lines with their ids, so this key counts a copied request once.
    key: typeof line.uuid === "string" ? `qwen:${line.uuid}` : undefined,
    ...splitPrompt(prompt, cached, 0),
    output: Math.max(tokens(prompt) && tokens(total) - tokens(prompt), tokens(output)),
    model: asString(model),
  });
}

function readMessage(line: JsonObject, memory: JsonObject, identity: Identity): Draft {
  const message = readGemini({ parts: [], ...asObject(line.message) });
  message.native = withoutRepeats(rest(line, "message") ?? {}, message.content[0]);
  if (message.role === "assistant") {
    const counts = asObject(line.usageMetadata);
    message.model = asString(line.model);
    // Telemetry lines cover every request, including subagents'. A reply's own counts are only a fallback.
    if (!memory.hasTelemetry && identity.parentKey === undefined)
      message.usage = usageOf(line, line.model, [
        counts.promptTokenCount,
        counts.cachedContentTokenCount,
        counts.candidatesTokenCount,
        counts.totalTokenCount,
      ]);
  }
  for (const part of message.content) {
    if (part.type !== "tool_result" || part.name !== "run_shell_command") continue;
    const exit = /^Exit Code: (\d{1,3})$/m.exec(textOf(part.content).slice(-300));
    if (exit) part.exitCode = Number(exit[1]);
  }
  if (message.role !== "user") return message;
  if (line.subtype === undefined) {
    memory.hasTelemetry = undefined;
    markTyped(message);
  } else message.voice = line.subtype === "mid_turn_user_message" ? "queued" : "injected";
  const shown = asString(asObject(line.systemPayload).displayText);
  if (shown && message.voice !== "injected") message.typed = shown;
  return message;
}

function readLine(line: JsonObject, memory: JsonObject, identity: Identity): Draft {
  if (line.type !== "system" && isObject(line.message)) return readMessage(line, memory, identity);
  const payload = asObject(line.systemPayload);
  const event = asObject(payload.uiEvent);
  const usage =
    event["event.name"] === "qwen-code.api_response" &&
    usageOf(line, event.model, [
      event.input_token_count,
      event.cached_content_token_count,
      event.output_token_count,
      event.total_token_count,
    ]);
  if (usage) {
    memory.hasTelemetry = true;
    return { type: "usage", usage, native: line };
  }
  const title = asString(payload.customTitle);
  if (title)
    return { type: "update", [payload.titleSource === "auto" ? "agentTitle" : "title"]: title, native: line };
  const [summary] = asArray(payload.compressedHistory);
  if (line.subtype !== "chat_compression" || !summary) return foreign(line, line.subtype ?? line.type);
  const texts = asArray(asObject(summary).parts).flatMap((part) => asString(asObject(part).text) ?? []);
  return { type: "compaction", summary: texts.join("\n"), native: line };
}

export const reader: Reader = {
  source: "qwen",
  rewinds: "prompts",
  mistakenFor: ["claude-code"],
  lineOf,
  passesOver: [
    "at_command",
    "attribution_snapshot",
    "background_task_completed",
    "branch_checkpoint",
    "file_history_snapshot",
    "goal_state",
    "goal_turn_end",
    "parent_session",
    "rewind",
    "session_artifact_event",
    "session_artifact_snapshot",
    "session_model",
    "session_source",
    "session_sources_snapshot",
    "slash_command",
    "turn_result",
    "ui_telemetry",
    "user_text_elements",
  ],
  agentVersion: (line) => asString(line.version),

  recognizes: (line) =>
    typeof line.uuid === "string" && ("parts" in asObject(line.message) || "systemPayload" in line) ? 2 : 0,

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const session = asString(first.sessionId) ?? uuidIn(file.stem) ?? opening.fingerprint;
    const common = { workdir: folderOf(first.cwd), createdAt: isoTime(first.timestamp) };
    const agentId = first.isSidechain && asString(first.agentId);
    if (!agentId)
      return { ...common, sourceId: session, forkKey: asString(asObject(first.forkedFrom).sessionId) };
    return {
      ...common,
      sourceId: agentId,
      key: `${session}/${agentId}`,
      parentKey: session,
      profile: asString(first.agentName),
      agentTitle: asString(asObject(file.values(`${file.stem}.meta.json`)[0]).description),
    };
  },

  read(line, memory, identity) {
    const draft = readLine(line, memory, identity);
    draft.time = isoTime(line.timestamp);
    if (draft.usage && line.forkedFrom) draft.usage.inherited = true;
    const key = asString(line.uuid);
    return key === undefined ? { draft } : { draft, key, parent: asString(line.parentUuid) ?? null };
  },

  children: (_, { sourceId }) =>
    /^[\w-]+$/.test(sourceId) ? [{ folder: `../subagents/${sourceId}`, prefix: "agent-", deep: false }] : [],
};
