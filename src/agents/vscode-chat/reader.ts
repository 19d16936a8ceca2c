/**
 * Copilot Chat in VS Code. A request is a whole turn: `response` is what was shown, and once the turn
 * has ended, `result.metadata` has the rounds of calls that the model made.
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

// From version 1.109 a chat is a log: its whole state, and then changes to it.

const WHOLE = 0;
const SET = 1;
const PUSH = 2;
const DELETE = 3;

const isChange = ({ kind, k, v }: JsonObject): boolean =>
  kind === WHOLE
    ? "requests" in asObject(v)
    : (kind === SET || kind === PUSH || kind === DELETE) && Array.isArray(k);

type Container = Record<string | number, Json | undefined>;

/** The path comes from a file, so it may not reach a prototype, or stretch a list. */
function holds(holder: Json | undefined, key: Json | undefined): boolean {
  if (Array.isArray(holder)) return Number.isInteger(key) && Number(key) >= 0 && Number(key) <= holder.length;
  return isObject(holder) && typeof key === "string" && !(key in Object.prototype);
}

function apply(state: JsonObject, { kind, k, v, i }: JsonObject): boolean {
  const path = asArray(k);
  let holder: Json | undefined = state;
  for (const key of path.slice(0, -1))
    holder = holds(holder, key) ? (holder as Container)[key as string] : undefined;
  if (!holds(holder, path.at(-1))) return false;
  const fields = holder as Container;
  const key = path.at(-1) as string;
  if (kind !== PUSH) fields[key] = kind === SET ? v : undefined;
  else {
    const list = asArray(fields[key]);
    // With `i`, the list is first cut to that length.
    if (typeof i === "number") list.splice(Math.max(0, i));
    for (const item of asArray(v)) list.push(item);
    fields[key] = list;
  }
  return true;
}

/** The state that the log ends in. `skip` is told the number of each line that could not be applied. */
function replayChatLog(lines: Iterable<[number, Json | undefined]>, skip: (number: number) => void): Json {
  let state: JsonObject | undefined;
  for (const [number, line] of lines) {
    const change = isObject(line) && isChange(line) ? line : undefined;
    if (change?.kind === WHOLE) state = asObject(change.v);
    else if (!change || !state || !apply(state, change)) skip(number);
  }
  return state ?? null;
}

/** A result is often the tree that it was rendered from, with its text in the leaves. */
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

/** A reference is a name within a sentence. */
function shownText(part: JsonObject): string {
  if (part.kind === undefined) return asString(part.value) ?? "";
  if (part.kind === "markdownContent" || part.kind === "markdownVuln")
    return asString(asObject(part.content).value) ?? "";
  if (part.kind !== "inlineReference") return "";
  const target = asObject(part.inlineReference);
  const name =
    asString(part.name ?? target.name) ??
    asString(target.path ?? asObject(target.uri).path)
      ?.split("/")
      .at(-1);
  return name ? `\`${name}\`` : "";
}

/** For a turn with no rounds: a plain question, or one that was cancelled or is still going. Its calls have no arguments. */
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
  for (const [index, content] of (rounds.length > 0
    ? rounds
    : [readShown(asArray(request.response))]
  ).entries()) {
    if (content.length > 0) add(`/${index}`, { type: "message", role: "assistant", origin, content, model });
    const answers = content.flatMap((call): Part[] => {
      if (call.type !== "tool_call" || !Object.hasOwn(results, call.id)) return [];
      const parts = asArray(asObject(results[call.id]).content).map(readResultPart);
      return [{ type: "tool_result", callId: call.id, name: call.name, content: parts }];
    });
    if (answers.length > 0)
      add(`/${index}/results`, { type: "message", role: "tool", origin, content: answers });
  }
  // Until the turn ends, the rest changes with every word.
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

  /** The other fields have the account's name, what is in the input box, and prompts that wait to be sent. */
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
