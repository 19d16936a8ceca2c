/**
 * Reads nullray's `NAME.msgpack` (one array of messages) or `NAME.jsonl`, plus `NAME.meta.json` and
 * `NAME.usage.jsonl`. On each save, nullray rewrites the session's file, resets every message's time, and may
 * drop the oldest messages.
 */
import { Unpackr } from "msgpackr/pack";
import { TurnlogError } from "../../model/errors.js";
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
import { type Part, textPart } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { digest, foreign, isoTime, type Reader, type SourceFile } from "../reader.js";

const origin = "nullray";
const SEALED = "NRSEAL01";
/** Matches, in hex, the start of a MessagePack array whose first item is a map with the key `ts`. */
const OPENING = /^(?:9[1-9a-f]|dc.{4}|dd.{8})(?:8.|de.{4}|df.{8})a27473/;
const SUMMARY = /^(?:Conversation summary \((?:auto-)?compacted\)|Earlier conversation compacted):/;

const isMessage = (line: Json | undefined) =>
  isObject(line) && tokens(line.ts) > 0 && typeof line.role === "string" && typeof line.content === "string";
const timeOf = ({ ts }: JsonObject) => isoTime(tokens(ts) * 1000 || undefined);
const metaOf = (file: SourceFile) => asObject(file.values(`${file.stem}.meta.json`)[0]);

function readCall(value: Json): Part {
  const call = asObject(value);
  return {
    type: "tool_call",
    id: asString(call.id) ?? "",
    name: asString(call.name) ?? "unknown",
    rawInput: asString(call.arguments) ?? "",
    extra: rest(call, "id", "name", "arguments"),
  };
}

function readMessage(line: JsonObject, file: SourceFile): Draft {
  const text = stringOf(line.content);
  const others = (...known: string[]) =>
    ({ type: "message", origin, native: rest(line, "role", "content", ...known) }) as const;
  if (line.role === "system") return { ...others(), role: "system", content: [textPart(text)] };
  if (line.role === "user")
    return {
      ...others(),
      role: "user",
      content: [textPart(text)],
      voice: SUMMARY.test(text) ? "injected" : undefined,
    };
  if (line.role === "tool") {
    const isError = line.is_error === true || /^status=error /m.test(text.slice(0, 400));
    const callId = asString(line.tool_call_id) ?? "";
    const result: Part = {
      type: "tool_result",
      callId,
      name: asString(line.name),
      content: [textPart(text)],
      isError,
    };
    return { ...others("tool_call_id", "name"), role: "tool", content: [result] };
  }
  if (line.role !== "assistant") return foreign(line, line.role);
  const reasoning = asString(line.reasoning);
  const meta = metaOf(file);
  const content: Part[] = [
    ...(reasoning ? [{ type: "reasoning", text: reasoning } as const] : []),
    ...(text ? [textPart(text)] : []),
    ...asArray(line.tool_calls).map(readCall),
  ];
  return {
    ...others("reasoning", "tool_calls"),
    role: "assistant",
    content,
    provider: asString(meta.provider),
    model: asString(meta.model),
  };
}

const readUsage = (row: JsonObject): UsageDraft => ({
  ...splitPrompt(row.prompt_tokens, row.cache_read, row.cache_write),
  output: tokens(row.completion_tokens),
  costUsd: row.cost_known === true ? tokens(row.cost_usd) : undefined,
  model: asString(row.model),
});

export const reader: Reader = {
  source: "nullray",
  rewinds: "list",
  passesOver: ["meta"],

  recognizes: isMessage,

  binary: {
    recognizes: (head) =>
      OPENING.test(head.toString("hex", 0, 16)) || head.toString("latin1", 0, 8) === SEALED,
    decode(bytes) {
      if (bytes.toString("latin1", 0, 8) === SEALED)
        throw new TurnlogError(
          "bad_input",
          "is an encrypted nullray session. Export it with nullray, and import that",
        );
      let messages: Json = null;
      // Decode only the first value: nullray itself ignores any bytes after the array.
      new Unpackr({ useRecords: false, mapsAsObjects: true, int64AsType: "number" }).unpackMultiple(
        bytes,
        (value: Json) => {
          messages = value;
          return false;
        },
      );
      return messages;
    },
  },

  companions(file) {
    const rows = file
      .values(`${file.stem}.usage.jsonl`)
      .map((row) => (isObject(row) ? { $usage: row } : row));
    const [meta] = file.values(`${file.stem}.meta.json`);
    if (meta === undefined) return rows;
    return [...rows, isObject(meta) ? { $meta: meta, counts: rows.length === 0 } : meta];
  },

  identify: (_lines, file) => ({ sourceId: file.stem, tentative: true }),

  read(line, _memory, _identity, file) {
    if (isObject(line.$usage)) {
      // Forks copy usage lines. A key that is a hash of the line makes a copied line count once.
      const key = `nullray:${digest(JSON.stringify(line.$usage))}`;
      const usage = { ...readUsage(line.$usage), key };
      return { draft: { type: "usage", usage, native: line.$usage, time: timeOf(line.$usage) }, key };
    }
    if (isObject(line.$meta)) {
      // The meta file's totals repeat the usage file's rows, so they count only if there are no such rows.
      const usage = line.counts && tokens(line.$meta.total_tokens) > 0 ? readUsage(line.$meta) : undefined;
      return { draft: { ...foreign(line.$meta, "meta"), usage }, key: "meta" };
    }
    const draft = typeof line.content === "string" ? readMessage(line, file) : foreign(line, line.role);
    return { draft: { ...draft, time: timeOf(line) }, dedupeKey: rest(line, "ts") };
  },
};
