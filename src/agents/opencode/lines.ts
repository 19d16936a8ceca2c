/** The entries of `opencode export`, rebuilt from the records that were read from them. */
import { asArray, asObject, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { isMedia, type Part, type ToolCallPart, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import { writeUrl } from "../../projection/dialects/parts.js";
import { partsOf } from "../../projection/entry.js";
import type { KeptSession } from "../reader.js";
import { withRepeats } from "../repeated-output.js";
import { isVersion2, version2Line } from "./version-2.js";

type Owners = { sessionID?: Json; messageID?: Json };

function stateOf(call: ToolCallPart, results: SessionRecord | undefined, owners: Owners): JsonObject {
  const answers = results?.type === "message" ? partsOf(results, "tool_result") : [];
  const index = answers.findIndex(({ callId }) => callId === call.id);
  const answer = answers[index];
  if (!answer) return { ...asObject(call.extra?.state), input: call.input };
  const files = answer.content.filter(isMedia).map((file) => partOf(file, undefined, owners));
  return {
    input: call.input,
    [answer.isError ? "error" : "output"]: textOf(answer.content),
    attachments: files.length > 0 ? files : undefined,
    ...asObject(withRepeats(asArray(results?.native)[index] ?? {}, answer)),
  };
}

function partOf(part: Part, results: SessionRecord | undefined, owners: Owners): Json {
  if (part.type === "opaque") return part.data;
  const fields = { ...part.extra, ...owners };
  if (isMedia(part)) return { type: "file", url: writeUrl(part), ...fields };
  if (part.type !== "tool_call") return { type: part.type, text: "text" in part ? part.text : "", ...fields };
  return { type: "tool", callID: part.id, tool: part.name, ...fields, state: stateOf(part, results, owners) };
}

/** Parts' ids sort by time, which puts the bookkeeping back among the content. */
const byId = (a: Json, b: Json) => (stringOf(asObject(a).id) < stringOf(asObject(b).id) ? -1 : 1);

export function lineOf(record: SessionRecord, session: KeptSession): Json | undefined {
  const key = record.src?.key ?? "";
  // A summary that was seen before it was finished is rebuilt from its finished entry.
  if (/\/(?:results|summary)$/.test(key) || session.entry(`${key}/compaction`)) return undefined;
  const line = asObject(record.native);
  if (isVersion2(line)) return version2Line(record, session);
  const summary = session.entry(`${key}/summary`)?.native;
  const info = summary ? { ...asObject(line.info), summary } : line.info;
  if (record.type !== "message") return summary ? { ...line, info } : record.native;
  const owners = { sessionID: asObject(info).sessionID, messageID: asObject(info).id };
  const results = session.entry(`${key}/results`);
  const parts = [...asArray(line.parts), ...record.content.map((part) => partOf(part, results, owners))];
  return { ...line, info, parts: parts.every((part) => asObject(part).id) ? parts.sort(byId) : parts };
}
