/**
 * Reduces a session to the content of its exported HTML page. A person checks a redacted bundle by reading
 * that page, so the bundle must omit whatever the page does not show, such as agents' own fields, the
 * system prompt, pins, notes and metadata.
 *
 * Each record is rebuilt from the fields named here, so any new field or record type is omitted by default.
 * An omitted record becomes an empty `update` with the same `seq`, since other records refer to that number.
 */

import {
  isMedia,
  type MediaPart,
  opensTurn,
  type Part,
  type ToolResultPart,
  textPart,
} from "../../model/message.js";
import type { Facts, RecordBody, RecordOf, SessionRecord } from "../../model/records.js";
import { isEdit } from "../../model/records.js";
import type { UsageReport } from "../../model/usage.js";
import type { SessionState } from "../../sessions/state.js";
import { titleOf } from "../../sessions/title.js";
import { isBareCommand } from "../export/blocks.js";
import { type CopiedSession, type Copy, mapFamily } from "../export/copy.js";
import { isEmbedded, SHOWN_URL_CHARS } from "../export/html/markup.js";
import { type Overview, overviewOf } from "../export/overview.js";

type ResultPart = ToolResultPart["content"][number];

const LEFT_OUT: RecordBody = { type: "update" };

/** Keeps the images that the page embeds. Any other file is reduced to its URL or a placeholder. */
function shownMedia({ type, mediaType, data, blob, url }: MediaPart, read: Copy["blob"]): ResultPart {
  const bytes = blob ? read(blob) : Buffer.from(data ?? "", "base64");
  // The export reports a blob that is missing or damaged.
  if (typeof bytes === "string" || isEmbedded(bytes)) return { type, mediaType, data, blob };
  if (url && url.length <= SHOWN_URL_CHARS) return { type, mediaType, url };
  return textPart(`[Not shown: ${mediaType ?? type}]`);
}

function shownPlainPart(part: ResultPart, read: Copy["blob"]): ResultPart {
  if (part.type === "text") return textPart(part.text);
  if (isMedia(part)) return shownMedia(part, read);
  // The page prints the data of a block that turnlog does not understand, so the data is kept.
  return part.type === "opaque" ? { type: part.type, data: part.data } : textPart("[Not shown]");
}

function shownPart(part: Part, read: Copy["blob"]): Part {
  switch (part.type) {
    case "reasoning":
      return { type: part.type, text: part.text };
    case "tool_call":
      return { type: part.type, id: part.id, name: part.name, input: part.input, rawInput: part.rawInput };
    case "tool_result": {
      const { type, callId, name, shape, isError, exitCode, artifact } = part;
      return {
        type,
        callId,
        name,
        content: part.content.map((inner) => shownPlainPart(inner, read)),
        shape,
        isError,
        exitCode,
        artifact: artifact && { blob: artifact.blob, bytes: artifact.bytes, lines: artifact.lines },
      };
    }
    default:
      return shownPlainPart(part, read);
  }
}

function blobsIn(part: Part): string[] {
  if (part.type !== "tool_result") return isMedia(part) && part.blob ? [part.blob] : [];
  return [...(part.artifact ? [part.artifact.blob] : []), ...part.content.flatMap(blobsIn)];
}

/** Gives every version of an amended message the last version's content, since the page shows only that. */
function shownMessage(record: RecordOf<"message">, { amended }: Overview, read: Copy["blob"]): RecordBody {
  const last = amended.get(record.amends?.seq ?? record.seq) ?? record;
  const parts = isBareCommand(last) && last.typed !== undefined ? [textPart(last.typed)] : last.content;
  const content = parts.map((part) => shownPart(part, read));
  const count = (type: Part["type"]) => content.filter((part) => part.type === type).length;
  return {
    type: record.type,
    role: last.role,
    content,
    shape: last.shape,
    voice: last.voice,
    typed: opensTurn(last) || last.voice === "queued" ? last.typed : undefined,
    origin: last.origin,
    provider: last.provider,
    model: last.model,
    amends: record.amends && {
      seq: record.amends.seq,
      toolCalls: count("tool_call"),
      toolResults: count("tool_result"),
    },
  };
}

/** Keeps a name, title, profile or folder only if it is current, since the page shows no earlier values. */
function shownFacts(facts: Facts, state: SessionState): Facts {
  const ifSame = (value: string | undefined, shown: string | undefined) =>
    value === shown ? value : undefined;
  return {
    name: ifSame(facts.name, state.name),
    title: ifSame(facts.title, titleOf(state)) ?? ifSame(facts.agentTitle, titleOf(state)),
    profile: ifSame(facts.profile, state.profile),
    workdir: ifSame(facts.workdir, state.workdir),
  };
}

function shownBody(record: SessionRecord, overview: Overview, read: Copy["blob"]): RecordBody {
  const { state, undone } = overview;
  if (record.type === "header") {
    const { type, format, id, source, parentId } = record;
    const announced = record.announced === titleOf(state) ? record.announced : undefined;
    return { type, format, id, source, parentId, announced, ...shownFacts(record, state) };
  }
  if (record.type === "update") return { type: record.type, ...shownFacts(record, state) };
  // A later import reread the agent's file, and superseded the records up to `rereadAt`.
  if (record.seq <= (state.rereadAt ?? 0)) return LEFT_OUT;
  switch (record.type) {
    case "message":
      return shownMessage(record, overview, read);
    case "status":
      return { type: record.type, status: record.status, exitCode: record.exitCode };
    case "compaction":
      return undone.has(record.seq)
        ? LEFT_OUT
        : { type: record.type, summary: record.summary, keepFrom: record.keepFrom };
    case "rewind":
      return { type: record.type, to: record.to, cause: record.cause, turns: record.turns };
    case "foreign": {
      const { type, kind, text, omits, rewrites } = record;
      if (text || isEdit(record)) return { type, kind, text, omits, rewrites };
    }
  }
  return record.usage ? { type: "usage" } : LEFT_OUT;
}

function shownUsage(report: UsageReport): UsageReport {
  const { key, model, input, output, cacheRead, cacheWrite, costUsd, inherited } = report;
  return { key, model, input, output, cacheRead, cacheWrite, costUsd, inherited };
}

function shownSession(session: CopiedSession, read: Copy["blob"]): CopiedSession {
  const overview = overviewOf(session);
  function* records(): Generator<SessionRecord> {
    for (const record of session.records()) {
      const body = shownBody(record, overview, read);
      const blobs = body.type === "message" ? [...new Set(body.content.flatMap(blobsIn))] : [];
      yield {
        seq: record.seq,
        time: record.time,
        ...body,
        blobs: blobs.length > 0 ? blobs : undefined,
        usage: body === LEFT_OUT ? undefined : record.usage && shownUsage(record.usage),
        // Keep an empty `src`, which marks the record as imported. Without it, the session would look as if a
        // writer had left it open.
        src: record.src && { hash: "" },
      };
    }
  }
  return { id: session.id, records, notes: [] };
}

export const shownCopy = ({ sessions, blob }: Copy): Copy => ({
  sessions: mapFamily(sessions, (session) => shownSession(session, blob)),
  blob,
});
