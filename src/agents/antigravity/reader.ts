/**
 * Reads Antigravity's transcripts, which have one numbered step on each line. Calls have no ids: the results of
 * a reply's calls are the steps numbered next, in order. No step names the working directory.
 */
import { opaque } from "../../context/dialects/parts.js";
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
import { type Part, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { asInteger, embedded, folderAbove, inTag, only, pathOfUri, reported } from "../fields.js";
import { digest, folderOf, foreign, isoTime, type Reader, type SourceFile, uuidIn } from "../reader.js";
import { markTyped } from "../typed-prompt.js";

const origin = "antigravity";
const LINES_TO_FIND_FOLDER = 200;
/** The path from a transcript to the folder that has `brain` in it. */
const PRODUCT_FOLDER = "../../../..";
const TRUNCATED = /<truncated \d+ bytes>/;
const RESULT_TIMES = /^Created At: .*\n(?:Completed At: .*(?:\n|$))?/;
const EXIT_CODE = /^\s*(?:The c|C)ommand (?:failed with exit code:|exited with code) (\d{1,3})\b/;
const MODEL_CHOICE =
  /^The user changed setting `Model Selection` from .{1,80}? to (.{1,80}?)(?: \(\w+\))?\. /m;

const isStep = (line: JsonObject) =>
  typeof line.source === "string" &&
  /^[A-Z_]+$/.test(line.source) &&
  typeof line.type === "string" &&
  (line.step_index !== undefined || line.created_at !== undefined);

/**
 * Returns a call's arguments. `transcript.jsonl` encodes each as JSON a second time, and may cut one short.
 * The texts of a call that was cut go under `abridged`, so that they are not taken for a file's content.
 */
function argumentsOf(call: Json): JsonObject {
  const given = Object.entries(asObject(asObject(call).args));
  const isCut = (value: Json | undefined) =>
    typeof value === "string" && TRUNCATED.test(value) && tryParse(value) === undefined;
  const isEncoded = given.every(
    ([, value]) => typeof value === "string" && (isCut(value) || tryParse(value) !== undefined),
  );
  if (!isEncoded) return Object.fromEntries(given);
  const input: JsonObject = Object.fromEntries(given.map(([name, value]) => [name, embedded(value)]));
  if (!given.some(([, value]) => isCut(value))) return input;
  const texts = Object.keys(input).filter((name) => /Content|Chunks/.test(name));
  return texts.length > 0 ? { ...rest(input, ...texts), abridged: only(input, ...texts) } : input;
}

/** Looks up a conversation's folder in the lists that the editor and the command line keep. */
function listedFolder(id: string, file: SourceFile): string | undefined {
  const [metadata] = file.values(`${PRODUCT_FOLDER}/cache/conversation_metadata.json`);
  const { summary } = asObject(asObject(asObject(metadata).conversations)[id]);
  const prompts = file.values(`${PRODUCT_FOLDER}/history.jsonl`).map(asObject);
  return (
    pathOfUri(asArray(asObject(summary).WorkspaceURIs)[0]) ??
    folderOf(prompts.find(({ conversationId }) => conversationId === id)?.workspace)
  );
}

/** Infers the working directory: where the first command ran, or else the first folder listed or written to. */
function inferredFolder(lines: Iterable<JsonObject>): string | undefined {
  // Antigravity keeps its plans and task lists in the conversation's own folder.
  const inProject = (path: Json | undefined) =>
    folderOf(path)?.match(/^(?!.*[/\\]brain[/\\][\da-f-]{36})(?:\/|[a-z]:).*/is)?.[0];
  let listed: string | undefined;
  let written: string | undefined;
  let left = LINES_TO_FIND_FOLDER;
  for (const line of lines) {
    for (const { Cwd, DirectoryPath, TargetFile } of asArray(line.tool_calls).map(argumentsOf)) {
      if (inProject(Cwd)) return inProject(Cwd);
      listed ??= inProject(DirectoryPath);
      written ??= inProject(TargetFile)?.replace(/[/\\][^/\\]*$/, "");
    }
    if (--left === 0) break;
  }
  return listed ?? (written || undefined);
}

function readPrompt(text: string, memory: JsonObject): MessageDraft {
  const chosen = MODEL_CHOICE.exec(inTag(text, "USER_SETTINGS_CHANGE") ?? "")?.[1];
  if (chosen) memory.model = chosen.toLowerCase().replaceAll(" ", "-");
  memory.unanswered = [];
  const message: MessageDraft = { type: "message", role: "user", origin, content: [textPart(text)] };
  // The request is empty if the user only approved or commented on a plan, which the text before it says.
  markTyped(
    message,
    () => inTag(text, "USER_REQUEST") || text.split(/<USER_REQUEST>|<ADDITIONAL_METADATA>/)[0]?.trim(),
  );
  if (message.typed) message.typed = message.typed.replace(/<ADDITIONAL_METADATA>[\s\S]*/, "").trim();
  return message;
}

/** Reads a reply. A call's id is made of the number of the step that is expected to answer it. */
function readReply(step: JsonObject, index: number, memory: JsonObject): MessageDraft {
  const content: Part[] = [];
  const unanswered: Json[] = [];
  if (step.thinking) content.push({ type: "reasoning", text: stringOf(step.thinking) });
  if (step.content)
    content.push(typeof step.content === "string" ? textPart(step.content) : opaque(step.content));
  for (const call of asArray(step.tool_calls)) {
    const due = index + 1 + unanswered.length;
    const id = `step_${due}`;
    const name = asString(asObject(call).name);
    content.push(name ? { type: "tool_call", id, name, input: asObject(call).args } : opaque(call));
    unanswered.push({ id, due });
  }
  memory.unanswered = unanswered;
  return { type: "message", role: "assistant", origin, content, model: asString(step.model ?? memory.model) };
}

/** Removes and returns the id of the call that step `index` answers. A step may be missing from the file. */
function takeCall(index: number, memory: JsonObject): string | undefined {
  const calls = asArray(memory.unanswered).map(asObject);
  const call = calls.findLast(({ due }) => Number(due) <= index);
  memory.unanswered = calls.filter((each) => each !== call);
  return asString(call?.id);
}

function readResult(step: JsonObject, callId: string): MessageDraft {
  const text = stringOf(step.content ?? step.error ?? "").replace(RESULT_TIMES, "");
  const code = EXIT_CODE.exec(text)?.[1];
  const result: Part = {
    type: "tool_result",
    callId,
    content: [textPart(text)],
    isError: step.type === "ERROR_MESSAGE" || !["DONE", "RUNNING"].includes(stringOf(step.status ?? "DONE")),
    exitCode: asInteger(step.exit_code) ?? (code === undefined ? undefined : Number(code)),
  };
  return { type: "message", role: "tool", origin, content: [result] };
}

function readStep(step: JsonObject, index: number, memory: JsonObject): Draft {
  const { source, type } = step;
  const text = asString(step.content);
  if (type === "USER_INPUT" && text !== undefined) return readPrompt(text, memory);
  if (type === "PLANNER_RESPONSE") return readReply(step, index, memory);
  // Each tool has its own type of step, so any type may be a result.
  const callId = source === "MODEL" || type === "ERROR_MESSAGE" ? takeCall(index, memory) : undefined;
  if (callId) return readResult(step, callId);
  // A result may be written before its call, or written again when a background command ends.
  if (source === "MODEL" && RESULT_TIMES.test(text ?? "")) return readResult(step, `step_${index}`);
  memory.unanswered = asArray(memory.unanswered)
    .map(asObject)
    .map(({ id, due }) => ({ id, due: Number(due) >= index ? Number(due) + 1 : due }));
  if (type === "SYSTEM_MESSAGE" && text)
    return { type: "message", role: "user", voice: "injected", origin, content: [textPart(text)] };
  return foreign(step, type, text ?? asString(step.error));
}

export const reader: Reader = {
  source: "antigravity",
  rewinds: "list",
  passesOver: [
    "CHECKPOINT",
    "CONVERSATION_HISTORY",
    "EPHEMERAL_MESSAGE",
    "ERROR_MESSAGE",
    "KNOWLEDGE_ARTIFACTS",
    "SYSTEM_MESSAGE",
  ],

  recognizes: isStep,

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const folder = folderAbove(file, 1) === ".system_generated" ? folderAbove(file, 2) : undefined;
    const id = folderAbove(file, 3) === "brain" ? folder : uuidIn(folder ?? file.stem);
    // The two transcripts of a conversation may differ in their first line, but not in its time.
    const start = `${stringOf(first.created_at)} ${stringOf(first.content).slice(0, 100)}`;
    return {
      sourceId: id ?? (first.created_at ? digest(start) : opening.fingerprint),
      tentative: id || first.created_at ? undefined : true,
      workdir: (folder && id && listedFolder(id, file)) || inferredFolder(lines),
      createdAt: isoTime(first.created_at),
    };
  },

  read(line, memory) {
    const index = asInteger(line.step_index) ?? (asInteger(memory.index) ?? -1) + 1;
    memory.index = index;
    const calls = asArray(line.tool_calls).map((call) =>
      isObject(call) ? { ...call, args: argumentsOf(call) } : call,
    );
    const step = calls.length > 0 ? { ...line, tool_calls: calls } : line;
    const draft = readStep(step, index, memory);
    draft.native ??= rest(step, "content", "thinking", "tool_calls");
    draft.time = isoTime(line.created_at);
    draft.usage = reported({
      input: tokens(line.input_tokens),
      output: tokens(line.output_tokens),
      cacheRead: tokens(line.cache_read_tokens),
      cacheWrite: 0,
      model: asString(line.model ?? memory.model),
    });
    return {
      draft,
      // The steps that follow an undo take the numbers of the steps that it removed.
      key: `${index} ${stringOf(line.created_at)}`,
      dedupeKey: step,
      abridged: line.truncated_fields !== undefined,
    };
  },
};
