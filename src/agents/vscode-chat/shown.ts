/**
 * Reads a turn's `response`: the parts that VS Code displayed. They are the only record of a turn that was
 * cancelled, is still running, or was run by another agent inside the editor, such as Copilot CLI.
 */
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  stringOf,
} from "../../model/json.js";
import { type Part, type ToolCallPart, type ToolResultPart, textPart } from "../../model/message.js";
import { asInteger, embedded, pathOfUri } from "../fields.js";

export const INVOCATION = "toolInvocationSerialized";

/** The kinds of part that VS Code saves. Those that are not read here only decorate the reply. */
const KNOWN_PARTS = new Set([
  INVOCATION,
  "autoModeResolution",
  "clearToPreviousToolInvocation",
  "codeblockUri",
  "command",
  "confirmation",
  "disabledClaudeHooks",
  "elicitation",
  "elicitationSerialized",
  "extensions",
  "externalEdit",
  "hook",
  "info",
  "inlineReference",
  "markdownContent",
  "markdownVuln",
  "mcpServersStarting",
  "multiDiffData",
  "notebookEditGroup",
  "planReview",
  "prepareToolInvocation",
  "progressMessage",
  "progressTask",
  "progressTaskSerialized",
  "pullRequest",
  "questionCarousel",
  "textEditGroup",
  "thinking",
  "treeData",
  "undoStop",
  "warning",
  "workspaceEdit",
]);

/** The values of `isConfirmed.type` for a call that the user denied or skipped. */
const REFUSED = [0, 5];
/** Matches the code fence that VS Code puts around an edit, which is empty without the edit's own parts. */
const EMPTY_FENCE = /\n`{3,}\n{1,2}`{3,}\n/g;

export const unknownParts = (response: Json | undefined): string[] =>
  asArray(response).flatMap((part) => {
    const kind = asString(asObject(part).kind);
    return kind === undefined || KNOWN_PARTS.has(kind) ? [] : [`${kind} part`];
  });

const markdownOf = (message: Json | undefined) => asString(asObject(message).value ?? message);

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

/** Returns as much of a call's arguments as VS Code displayed. */
function shownInput({ invocationMessage, toolSpecificData, resultDetails }: JsonObject): Json {
  const data = asObject(toolSpecificData);
  const given = embedded(data.rawInput ?? data.input ?? asObject(resultDetails).input);
  if (isObject(given)) return given;
  const { userEdited, original } = asObject(data.commandLine);
  const [uri, another] = Object.values(asObject(asObject(invocationMessage).uris));
  const fields = {
    description: markdownOf(invocationMessage),
    command: asString(userEdited ?? original ?? data.command),
    filePath: another ? undefined : pathOfUri(uri),
    prompt: data.prompt,
    todoList: data.todoList,
    input: given,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** Returns a call's displayed output, or else the sentence with which VS Code reported the call. */
function shownOutput(part: JsonObject): string {
  const data = asObject(part.toolSpecificData);
  const details = asObject(part.resultDetails);
  const output = asString(
    asObject(data.terminalCommandOutput).text ?? data.output ?? data.result ?? details.output,
  );
  if (output !== undefined) return output;
  const items = [details.output, part.resultDetails, data.values].flatMap(asArray).map(asObject);
  const texts = items.flatMap((item) =>
    typeof item.value === "string"
      ? item.isText === false
        ? []
        : item.value
      : (pathOfUri(item.uri ?? item) ?? []),
  );
  return [markdownOf(part.pastTenseMessage) ?? [], texts].flat().join("\n");
}

/** Returns the result of a displayed call, if the call has ended. */
export function shownResult(part: JsonObject | undefined, call: ToolCallPart): ToolResultPart | undefined {
  if (!part?.isComplete) return undefined;
  const isRefused = part.isConfirmed === false || REFUSED.includes(Number(asObject(part.isConfirmed).type));
  return {
    type: "tool_result",
    callId: call.id,
    name: call.name,
    content: [textPart(shownOutput(part))],
    isError: isRefused || asObject(part.resultDetails).isError === true || undefined,
    exitCode: asInteger(asObject(asObject(part.toolSpecificData).terminalCommandState).exitCode),
  };
}

/** Returns the displayed calls by id. VS Code may save a call again as it progresses, so the last wins. */
export const invocationsIn = (response: Json[]): Map<string, JsonObject> =>
  new Map(
    response
      .map(asObject)
      .flatMap((part) =>
        part.kind === INVOCATION ? [[asString(part.toolCallId) ?? "", part] as const] : [],
      ),
  );

/** Reads the displayed reply as one list of parts. */
export function readShown(response: Json[]): Part[] {
  const parts: Part[] = [];
  const unread = invocationsIn(response);
  for (const part of response.map(asObject)) {
    const last = parts.at(-1);
    const text = shownText(part);
    const thought = part.kind === "thinking" && [part.value ?? []].flat().map(stringOf).join("");
    if (part.kind === INVOCATION) {
      const id = asString(part.toolCallId) ?? "";
      const invocation = id ? unread.get(id) : part;
      unread.delete(id);
      const name = asString(part.toolId) ?? "unknown";
      if (invocation) parts.push({ type: "tool_call", id, name, input: shownInput(invocation) });
    } else if (thought) parts.push({ type: "reasoning", text: thought });
    else if (last?.type === "text") last.text += text;
    else if (text) parts.push(textPart(text));
  }
  return parts.flatMap((part): Part[] => {
    if (part.type !== "text") return [part];
    const text = part.text.replace(EMPTY_FENCE, "");
    return text.trim() ? [textPart(text)] : [];
  });
}

/** Splits a displayed reply into the model's rounds. Whatever follows a run of calls starts a new round. */
export function inRounds(parts: Part[]): Part[][] {
  const rounds: Part[][] = [[]];
  for (const part of parts) {
    if (part.type !== "tool_call" && rounds.at(-1)?.at(-1)?.type === "tool_call") rounds.push([]);
    rounds.at(-1)?.push(part);
  }
  return rounds;
}
