/** One line in place of an old tool result or of bulky arguments, with the id that fetches the whole. */
import { isObject, mapStrings } from "../../model/json.js";
import {
  isMedia,
  type Part,
  parsedInput,
  type ToolCallPart,
  type ToolResultPart,
  textOf,
  textPart,
} from "../../model/message.js";
import { countLines, plural } from "../../model/text.js";
import { argumentsText, referenceTo, resultId } from "../references.js";

/** A result that is no longer than this would gain nothing from a stub. */
const SHORT_RESULT_CHARS = 80;
const SHORT_ARGUMENTS_CHARS = 300;
/** A path or a short command stays, since it says what the call was. */
const SHORT_VALUE_CHARS = 120;

export interface Stub<P extends Part = Part> {
  part: P;
  /** What `read_artifact` takes. */
  id: string;
}

export function stubResult(seq: number, result: ToolResultPart): Stub<ToolResultPart> | undefined {
  const text = textOf(result.content);
  const media = result.content.filter(isMedia).length;
  if (text.length <= SHORT_RESULT_CHARS && media === 0) return undefined;
  const id = resultId(seq, result);
  const { callId, name, isError, exitCode } = result;
  const facts = [
    exitCode ? `exit ${exitCode}` : isError ? "error" : "ok",
    plural(result.artifact?.lines ?? countLines(text), "line"),
    ...(media > 0 ? [plural(media, "attachment")] : []),
  ];
  const content = [textPart(`[${facts.join(", ")} left out: read_artifact ${id}]`)];
  return { id, part: { type: "tool_result", callId, name, isError, content, shape: "string" } };
}

export function stubCall(seq: number, call: ToolCallPart): Stub<ToolCallPart> | undefined {
  const whole = argumentsText(call);
  if (whole.length <= SHORT_ARGUMENTS_CHARS) return undefined;
  const id = referenceTo(seq, whole);
  const note = `[left out: read_artifact ${id}]`;
  const parsed = parsedInput(call);
  if (!isObject(parsed)) return { id, part: { ...call, input: undefined, rawInput: note } };
  const input = mapStrings(parsed, (text) => (text.length > SHORT_VALUE_CHARS ? note : text));
  const shorter = JSON.stringify(input);
  if (shorter.includes(note) && shorter.length <= 2 * SHORT_ARGUMENTS_CHARS)
    return { id, part: { ...call, input, rawInput: undefined } };
  return { id, part: { type: "tool_call", id: call.id, name: call.name, input: { arguments: note } } };
}
