/** Gives each tool call of a reply one result, and an id, name and arguments that the provider accepts. */

import { sha256 } from "../../model/ids.js";
import { isObject } from "../../model/json.js";
import {
  type Part,
  parsedInput,
  type ToolCallPart,
  type ToolResultPart,
  textPart,
} from "../../model/message.js";
import { partsOf, type WindowEntry } from "../entry.js";
import { isOwn, type RepairState } from "./content.js";
import type { Round } from "./rounds.js";

const PORTABLE_ID = /^[\w-]{1,40}$/;

export interface Pair {
  entry: WindowEntry;
  call: ToolCallPart;
  result?: ToolResultPart;
}

/** Pairs a reply's calls with results before the next reply only: some models reuse ids, or send none. */
export function pairsOf({ reply, after }: Round): Pair[] {
  const pairs: Pair[] = reply.flatMap((entry) =>
    partsOf(entry, "tool_call").map((call) => ({ entry, call })),
  );
  for (const result of after.flatMap((entry) => partsOf(entry, "tool_result"))) {
    const open = pairs.filter((pair) => !pair.result);
    const byName = ({ call }: Pair) =>
      (call.id === "" || result.callId === "") && (result.name ?? call.name) === call.name;
    const pair = open.find(({ call }) => call.id !== "" && call.id === result.callId) ?? open.find(byName);
    if (pair) pair.result = result;
  }
  return pairs;
}

const isCutOff = (call: ToolCallPart) =>
  /^\s*\{/.test(call.rawInput ?? "") && parsedInput(call) === undefined;

export function missingResult({ call }: Pair): ToolResultPart {
  const text = isCutOff(call)
    ? "This call was not run: its arguments were cut off."
    : "This call was interrupted, and its outcome is unknown. Check what it did before repeating it.";
  return { type: "tool_result", callId: call.id, content: [textPart(text)], shape: "string", isError: true };
}

/** Converts a result with no matching open call into labelled text, so that its content is still sent. */
export function strayParts(result: ToolResultPart): Part[] {
  const what = [result.name, result.callId].filter(Boolean).join(" ") || "an unknown tool";
  return [
    textPart(`[${result.isError ? "Error from" : "Result of"} an earlier call, ${what}:]`),
    ...result.content,
  ];
}

function idFor({ entry, call }: Pair, job: RepairState): string {
  const valid = (isOwn(entry, job.target) ? job.target.ownIds : PORTABLE_ID).test(call.id);
  let id = call.id;
  for (let nth = 0; (id === call.id && !valid) || job.ids.has(id); nth++)
    id = `call_${sha256(`${entry.seq}:${nth}:${call.id}`).slice(0, 24)}`;
  if (id !== call.id) job.note(entry.seq, "id", `call id "${call.id}" is sent as ${id}`);
  if (id !== "") job.ids.add(id);
  return id;
}

function nameFor({ entry, call }: Pair, job: RepairState): string {
  const lenient = isOwn(entry, job.target) && job.target.origin === "gemini";
  const name = call.name.replace(lenient ? /[^\w.:-]/g : /[^\w-]/g, "_").slice(0, 64) || "unnamed";
  if (name !== call.name) job.note(entry.seq, "name", `tool name "${call.name}" is sent as ${name}`);
  return name;
}

/** Makes the arguments an object, unless there are none or the call takes free text. */
function argumentsFor({ entry, call }: Pair, job: RepairState): Pick<ToolCallPart, "input" | "rawInput"> {
  const { rawInput } = call;
  if (job.target.takesText?.(call)) return { input: call.input, rawInput };
  const input = parsedInput(call);
  if (isObject(input)) return { input, rawInput };
  if (input === undefined && rawInput === undefined) return { input, rawInput };
  const nothing = isCutOff(call) || (rawInput === undefined ? input === null : rawInput.trim() === "");
  const fault = isCutOff(call) ? "were cut off" : "were no object";
  job.note(entry.seq, "arguments", `the arguments of ${call.name} ${fault}`);
  return { input: nothing ? {} : { input: rawInput ?? input }, rawInput: undefined };
}

export const sendableCall = (pair: Pair, job: RepairState): ToolCallPart => ({
  ...pair.call,
  id: idFor(pair, job),
  name: nameFor(pair, job),
  ...argumentsFor(pair, job),
});
