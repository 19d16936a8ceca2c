/** Extracts the searchable text of a record. */
import { isObject, type Json } from "../../model/json.js";
import { inputText, type Part, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { tryReadBlob } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";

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

function toolText(home: Home, part: Part): string[] {
  switch (part.type) {
    case "reasoning":
      return [part.text];
    case "tool_call":
      return [`${part.name} ${inputText(part)}`];
    case "opaque":
      return readable(part.data);
    case "tool_result": {
      const whole = part.artifact && tryReadBlob(home, part.artifact.blob);
      if (typeof whole === "string" && part.artifact) {
        const message = `${home.paths.blob(part.artifact.blob)} is ${whole}. Only its excerpt is searched.`;
        home.warn({ code: "damage", message });
      }
      const others = part.content.flatMap((inner) => toolText(home, inner));
      return [typeof whole === "object" ? whole.toString() : textOf(part.content), ...others];
    }
    default:
      return [];
  }
}

export function searchable(home: Home, record: SessionRecord): Searchable | undefined {
  if (record.type === "compaction") return { talk: "", tool: record.summary };
  if (record.type === "foreign" && record.text) return { talk: "", tool: record.text };
  if (record.type !== "message") return undefined;
  const said = textOf(record.content);
  const tool = record.content.flatMap((part) => toolText(home, part));
  const byHost = record.role === "system" || record.voice === "injected";
  return { talk: byHost ? "" : said, tool: (byHost ? [said, ...tool] : tool).filter(Boolean).join("\n") };
}

export const joined = ({ talk, tool }: Searchable): string =>
  talk && tool ? `${talk}\n${tool}` : talk || tool;
