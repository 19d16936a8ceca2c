/** Extracts the searchable text of a record. */

import { isObject, type Json } from "../../model/json.js";
import { inputText, type Part, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { isRecalled, withoutRecall } from "../../model/tools.js";
import type { Blobs } from "../../sessions/record-source.js";
import { tryReadBlob } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";
import type { MessageFilter } from "./message-filter.js";
import { passes } from "./message-filter.js";

export interface Searchable {
  /** What the person or the model said. It ranks above `tool`, which has the rest of the record's text. */
  talk: string;
  tool: string;
}

export const searchableLabel = (session: Summary): string =>
  [...new Set([session.name, session.title, session.agentTitle])].filter(Boolean).join("\n");

function readable(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(readable);
  if (!isObject(value)) return typeof value === "string" ? [value] : [];
  return Object.entries(value).flatMap(([key, item]) =>
    /encrypted|signature|^(?:type|id|status|result)$|_id$/.test(key) ||
    (key === "data" && value.type !== "text")
      ? []
      : readable(item),
  );
}

function toolText(blobs: Blobs, part: Part): string[] {
  switch (part.type) {
    case "reasoning":
      return [part.text];
    case "tool_call":
      return [`${part.name} ${inputText(part)}`];
    case "opaque":
      return readable(part.data);
    case "tool_result": {
      // A reply from turnlog's own tools only copies stored text, and would be found in place of its source.
      if (isRecalled(textOf(part.content))) return [];
      const whole = part.artifact && blobs(part.artifact.blob);
      return [
        whole?.toString() ?? textOf(part.content),
        ...part.content.flatMap((inner) => toolText(blobs, inner)),
      ];
    }
    default:
      return [];
  }
}

export function searchable(blobs: Blobs, record: SessionRecord): Searchable | undefined {
  if (record.type === "compaction") return { talk: "", tool: record.summary };
  if (record.type === "foreign" && record.text) return { talk: "", tool: withoutRecall(record.text) };
  if (record.type !== "message") return undefined;
  const said = withoutRecall(textOf(record.content));
  const tool = record.content.flatMap((part) => toolText(blobs, part)).map(withoutRecall);
  const byHost = record.role === "system" || record.voice === "injected";
  return { talk: byHost ? "" : said, tool: (byHost ? [said, ...tool] : tool).filter(Boolean).join("\n") };
}

/** Returns a reader of long outputs on disk, which warns of each one that is lost. */
export function searchedBlobs(home: Home): Blobs {
  return (hash) => {
    const bytes = tryReadBlob(home, hash);
    if (typeof bytes !== "string") return bytes;
    home.warn({
      code: "damage",
      message: `${home.paths.blob(hash)} is ${bytes}. Only its excerpt is searched.`,
    });
    return undefined;
  };
}

/** Yields the records that pass the filter and have text, each with its text. */
export function* searchedRecords(
  records: Iterable<SessionRecord>,
  blobs: Blobs,
  messages: MessageFilter = {},
) {
  for (const record of records) {
    const parts = passes(messages, record) ? searchable(blobs, record) : undefined;
    if (parts) yield { talk: parts.talk, tool: parts.tool, record };
  }
}

export const joined = ({ talk, tool }: Searchable): string =>
  talk && tool ? `${talk}\n${tool}` : talk || tool;
