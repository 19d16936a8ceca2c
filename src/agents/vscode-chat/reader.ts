/**
 * Reads Copilot Chat sessions from VS Code. A request is a whole turn: `response` is the displayed reply, and
 * once the turn has ended, `result.metadata` has the model's rounds of tool calls.
 */
import { notA, opaque } from "../../context/dialects/parts.js";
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
import { type Part, type ToolResultPart, textPart } from "../../model/message.js";
import type { Draft, MessageDraft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { headerEntry, only, pathOfUri, reported } from "../fields.js";
import { foreign, isoTime, type Reader, type SourceEntry } from "../reader.js";
import { markTyped } from "../typed-prompt.js";
import { isChange, replayChatLog } from "./change-log.js";
import { lineOf } from "./lines.js";
import { inRounds, invocationsIn, readShown, shownResult, unknownParts } from "./shown.js";

const origin = "vscode-chat";

/** The values of `modelState.value` for a turn that is complete, was cancelled, or failed. */
const ENDED_STATES = [1, 2, 3];

/** Collects the text of a render tree, the form in which VS Code often stores a tool's result. */
function textOfTree(node: Json | undefined, pieces: string[] = []): string[] {
  const { text, lineBreakBefore, children } = asObject(node);
  if (typeof text === "string" && text !== "")
    pieces.push(lineBreakBefore && pieces.at(-1)?.endsWith("\n") === false ? `\n${text}` : text);
  for (const child of asArray(children)) textOfTree(child, pieces);
  return pieces;
}

function readResultPart(part: Json): ToolResultPart["content"][number] {
  const { value } = asObject(part);
  if (typeof value === "string") return textPart(value);
  return isObject(asObject(value).node) ? textPart(textOfTree(asObject(value).node).join("")) : opaque(part);
}

function readRound({ response, thinking, toolCalls }: JsonObject): Part[] {
  const thought = [asObject(thinking).text]
    .flat()
    .flatMap((text) => asString(text) ?? [])
    .join("");
  return [
    ...(thought ? [{ type: "reasoning", text: thought } as const] : []),
    ...(asString(response) ? [textPart(stringOf(response))] : []),
    ...asArray(toolCalls)
      .map(asObject)
      .map(
        (call): Part => ({
          type: "tool_call",
          id: asString(call.id) ?? "",
          name: asString(call.name) ?? "unknown",
          rawInput: asString(call.arguments) ?? "{}",
        }),
      ),
  ];
}

function readRequest(request: JsonObject): SourceEntry[] {
  const id = asString(request.requestId);
  const text = asString(asObject(request.message).text ?? request.message);
  if (text === undefined) throw notA("a request of VS Code's chat", 'its "message" has no text');
  const result = asObject(request.result);
  const metadata = asObject(result.metadata);
  const response = asArray(request.response);
  const routing = asObject(response.findLast((part) => asObject(part).kind === "autoModeResolution"));
  const model = asString(metadata.resolvedModel ?? routing.resolvedModel ?? request.modelId)?.replace(
    /^copilot(?:cli)?\//,
    "",
  );
  const entries: SourceEntry[] = [];
  const add = (name: string, draft: Draft) =>
    entries.push({ draft, key: id && `${id}${name}`, dedupeKey: draft as unknown as Json });

  const time = isoTime(request.timestamp);
  const native = only(request, "variableData", "modelId");
  const prompt: MessageDraft = {
    type: "message",
    role: "user",
    origin,
    content: [textPart(text)],
    time,
    native,
  };
  if (request.isSystemInitiated) prompt.voice = "injected";
  else markTyped(prompt);
  add("", prompt);

  const rounds = asArray(metadata.toolCallRounds).map(asObject).map(readRound);
  const results = asObject(metadata.toolCallResults);
  const invocations = invocationsIn(response);
  const hasEnded = Boolean(
    request.result ||
      request.isCanceled ||
      request.$isPast ||
      ENDED_STATES.includes(Number(asObject(request.modelState).value)),
  );
  // A running turn stays one message without results, since the model's own rounds may yet replace it.
  const fromScreen = () => (hasEnded ? inRounds(readShown(response)) : [readShown(response)]);
  for (const [index, content] of (rounds.length > 0 ? rounds : fromScreen()).entries()) {
    if (content.length > 0) add(`/${index}`, { type: "message", role: "assistant", origin, content, model });
    const answers = content.flatMap((call): Part | Part[] => {
      if (call.type !== "tool_call" || !hasEnded) return [];
      // Copilot Chat adds a suffix to the model's call ids in its rounds.
      if (!Object.hasOwn(results, call.id))
        return shownResult(invocations.get(call.id.replace(/__vscode-\d+$/, "")), call) ?? [];
      const parts = asArray(asObject(results[call.id]).content).map(readResultPart);
      return { type: "tool_result", callId: call.id, name: call.name, content: parts };
    });
    if (answers.length > 0)
      add(`/${index}/results`, { type: "message", role: "tool", origin, content: answers });
  }
  // Skip the remaining fields until the turn ends, since they change with every streamed word.
  if (!hasEnded) return entries;
  const usage = reported({
    key: id && `vscode-chat:${id}`,
    input: tokens(request.promptTokens ?? metadata.promptTokens),
    output: tokens(request.completionTokens ?? metadata.outputTokens),
    cacheRead: 0,
    cacheWrite: 0,
    model,
  });
  const others = {
    ...rest(request, "message", "variableData", "agent", "$isPast"),
    result: request.result && { ...result, metadata: rest(metadata, "toolCallRounds", "toolCallResults") },
  };
  add("/shown", { ...foreign(others, "response", asString(asObject(result.errorDetails).message)), usage });
  return entries;
}

export const reader: Reader = {
  source: "vscode-chat",
  version: 2,
  lineOf,
  // A request's records are found by its id, which the oldest chats lack.
  canRebuild: (record) => record.type !== "message" || record.src?.key !== undefined,
  lineId: (line) => asString(line.requestId),
  unknownIn: ({ native }) => unknownParts(asObject(native).response),
  rewinds: "list",
  keepsBeside: /\/workspace\.json$/,
  passesOver: ["header", "response"],
  agentVersion: (line) => asString(asObject(line.agent).extensionVersion),

  recognizes: isChange,
  replay: replayChatLog,

  /** The header keeps only named fields, since others have the account's name and unsent prompts. */
  unfold(document) {
    const chat = asObject(document);
    if (!Array.isArray(chat.requests) || !("responderUsername" in chat || "creationDate" in chat))
      return undefined;
    const header = only(chat, "version", "sessionId", "creationDate", "customTitle", "workingDirectory");
    if (chat.requests.length === 0) return [];
    // A turn that another turn follows has ended, even if VS Code never saved its end.
    const past = chat.requests
      .slice(0, -1)
      .map((request) => (isObject(request) ? { ...request, $isPast: true } : request));
    return [{ $header: header }, ...past, ...chat.requests.slice(-1)];
  },

  identify(lines, file, opening) {
    const [first = {}, request = {}] = lines;
    const { sessionId, creationDate, workingDirectory } = asObject(first.$header);
    const workspace = file.folder === "chatSessions" ? asObject(file.values("../workspace.json")[0]) : {};
    const { cacheKey } = asObject(asObject(request.result).metadata);
    return {
      // A chat that was exported from the editor has no id.
      sourceId: asString(sessionId ?? request.requestId) ?? opening.fingerprint,
      workdir: pathOfUri(workingDirectory) ?? pathOfUri(workspace.folder) ?? pathOfUri(cacheKey),
      createdAt: isoTime(creationDate ?? request.timestamp),
    };
  },

  read: (line) =>
    isObject(line.$header) ? headerEntry(line.$header, line.$header.customTitle) : readRequest(line),
};
