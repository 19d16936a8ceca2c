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

const origin = "vscode-chat";

// From VS Code 1.109, a chat file is a log: the whole state, then changes of these kinds.

const WHOLE = 0;
const SET = 1;
const PUSH = 2;
const DELETE = 3;

const isChange = ({ kind, k, v }: JsonObject): boolean =>
  kind === WHOLE
    ? "requests" in asObject(v)
    : (kind === SET || kind === PUSH || kind === DELETE) && Array.isArray(k);

type Container = Record<string | number, Json | undefined>;

/** Whether a key from an untrusted file is safe to use: it must not reach a prototype or leave a list gap. */
function isSafeKey(parent: Json | undefined, key: Json | undefined): boolean {
  if (Array.isArray(parent)) return Number.isInteger(key) && Number(key) >= 0 && Number(key) <= parent.length;
  return isObject(parent) && typeof key === "string" && !(key in Object.prototype);
}

function apply(state: JsonObject, { kind, k, v, i }: JsonObject): boolean {
  const path = asArray(k);
  let parent: Json | undefined = state;
  for (const key of path.slice(0, -1))
    parent = isSafeKey(parent, key) ? (parent as Container)[key as string] : undefined;
  if (!isSafeKey(parent, path.at(-1))) return false;
  const fields = parent as Container;
  const key = path.at(-1) as string;
  if (kind !== PUSH) fields[key] = kind === SET ? v : undefined;
  else {
    const list = asArray(fields[key]);
    // A push with `i` first truncates the list to that length.
    if (typeof i === "number") list.splice(Math.max(0, i));
    for (const item of asArray(v)) list.push(item);
    fields[key] = list;
  }
  return true;
}

function replayChatLog(lines: Iterable<[number, Json | undefined]>, skip: (number: number) => void): Json {
  let state: JsonObject | undefined;
  for (const [number, line] of lines) {
    const change = isObject(line) && isChange(line) ? line : undefined;
    if (change?.kind === WHOLE) state = asObject(change.v);
    else if (!change || !state || !apply(state, change)) skip(number);
  }
  return state ?? null;
}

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

/** Returns a response part's displayed text. An inline reference becomes its name in backticks. */
function shownText(part: JsonObject): string {
  if (part.kind === undefined) return asString(part.value) ?? "";
  if (part.kind === "markdownContent" || part.kind === "markdownVuln")
    return asString(asObject(part.content).value) ?? "";
  if (part.kind !== "inlineReference") return "";
  const target = asObject(part.inlineReference);
  const path = asString(target.path ?? asObject(target.uri).path);
  const name = asString(part.name ?? target.name) ?? path?.split("/").at(-1);
  return name ? `\`${name}\`` : "";
}

/** Reads the displayed reply, for a turn with no recorded rounds. Its calls lack their arguments. */
function readShown(response: Json[]): Part[] {
  const parts: Part[] = [];
  for (const part of response.map(asObject)) {
    const last = parts.at(-1);
    const text = shownText(part);
    if (part.kind === "toolInvocationSerialized") {
      const input = { description: asObject(part.invocationMessage).value ?? part.invocationMessage };
      parts.push({
        type: "tool_call",
        id: asString(part.toolCallId) ?? "",
        name: asString(part.toolId) ?? "unknown",
        input,
      });
    } else if (part.kind === "thinking" && asString(part.value))
      parts.push({ type: "reasoning", text: stringOf(part.value) });
    else if (last?.type === "text") last.text += text;
    else if (text) parts.push(textPart(text));
  }
  return parts;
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
  const model = asString(metadata.resolvedModel ?? request.modelId)?.replace(/^copilot\//, "");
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
  const replies = rounds.length > 0 ? rounds : [readShown(asArray(request.response))];
  for (const [index, content] of replies.entries()) {
    if (content.length > 0) add(`/${index}`, { type: "message", role: "assistant", origin, content, model });
    const answers = content.flatMap((call): Part[] => {
      if (call.type !== "tool_call" || !Object.hasOwn(results, call.id)) return [];
      const parts = asArray(asObject(results[call.id]).content).map(readResultPart);
      return [{ type: "tool_result", callId: call.id, name: call.name, content: parts }];
    });
    if (answers.length > 0)
      add(`/${index}/results`, { type: "message", role: "tool", origin, content: answers });
  }
  // Skip the remaining fields until the turn ends, since they change with every streamed word.
  if (!request.result) return entries;
  const usage = reported({
    key: id && `vscode-chat:${id}`,
    input: tokens(request.promptTokens ?? metadata.promptTokens),
    output: tokens(request.completionTokens ?? metadata.outputTokens),
    cacheRead: 0,
    cacheWrite: 0,
    model,
  });
  const others = {
    ...rest(request, "message", "variableData", "agent"),
    result: { ...result, metadata: rest(metadata, "toolCallRounds", "toolCallResults") },
  };
  add("/shown", { ...foreign(others, "response", asString(asObject(result.errorDetails).message)), usage });
  return entries;
}

export const reader: Reader = {
  source: "vscode-chat",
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
    return chat.requests.length > 0 ? [{ $header: header }, ...chat.requests] : [];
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
