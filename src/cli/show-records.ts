/** Records, rendered for reading. */
import { inputText, type Part, type Role, textOf } from "../model/message.js";
import { isReread, type SessionRecord } from "../model/records.js";
import { gist } from "../model/text.js";
import { localTime, usageLine } from "./figures.js";
import type { Output, Style } from "./output.js";
import { safe, safeJson, safeLine } from "./safe-text.js";

const ROLE_STYLES: Record<Role, Style> = { user: "green", assistant: "cyan", tool: "yellow", system: "dim" };

/** Whether a record is part of the conversation, as opposed to its bookkeeping. */
export const isConversation = (record: SessionRecord): boolean =>
  ["message", "compaction", "rewind"].includes(record.type) ||
  (record.type === "step" && record.undoes !== undefined) ||
  (record.type === "foreign" && Boolean(record.text));

function partText(part: Part): string {
  switch (part.type) {
    case "text":
      return part.text;
    case "reasoning":
      return part.text && `(thinking) ${part.text}`;
    case "tool_call":
      return `→ ${part.name}\n${inputText(part)}`;
    case "tool_result":
      return `← ${[part.name, part.isError ? "error" : "result"].filter(Boolean).join(" ")}\n${part.content.map(partText).join("\n")}`;
    case "image":
    case "file":
      return `[${[part.type, part.mediaType, part.blob?.slice(0, 16) ?? part.url].filter(Boolean).join(" ")}]`;
    default:
      return `[${Object(part.data).type ?? part.type}]`;
  }
}

/** Every line of content is indented, so that none can pass for a heading. */
const indented = (text: string) =>
  safe(text)
    .trimEnd()
    .replace(/^(?=.)/gm, "  ");

/** Nothing for a record that has nothing to read. */
export function renderRecord(out: Output, record: SessionRecord): string | undefined {
  const place = out.paint("dim", `#${record.seq} ${localTime(record.time)}`);
  if (record.type === "compaction")
    return `${out.paint("bold", "compaction")} ${place}\n${indented(record.summary)}\n`;
  if (isReread(record))
    return `${out.paint("bold", "reread")} ${place}\n  The session was imported again, as follows.\n`;
  if (record.type === "rewind")
    return `${out.paint("bold", "rewind")} ${place}\n  The conversation goes on from #${record.to}.\n`;
  if (record.type === "step" && record.undoes !== undefined)
    return `${out.paint("bold", "uncompact")} ${place}\n  The compaction at #${record.undoes} was taken back.\n`;
  if (record.type === "foreign" && record.text)
    return `${out.paint("dim", safeLine(record.kind))} ${place}\n${indented(record.text)}\n`;
  if (record.type !== "message") return undefined;

  const parts =
    record.voice === "command" && record.typed && record.content.length === 1
      ? [{ type: "text", text: record.typed } as const]
      : record.content;
  const body = parts.flatMap((part) => {
    const text = indented(partText(part));
    const quiet = part.type === "reasoning" || part.type === "tool_result" || record.voice === "injected";
    return text === "" ? [] : [out.paint(quiet ? "dim" : undefined, text)];
  });
  const notes = [record.voice, record.amends && `replaces #${record.amends.seq}`].filter(Boolean).join(", ");
  const who =
    out.paint("bold", out.paint(ROLE_STYLES[record.role], record.role)) + (notes && ` (${safeLine(notes)})`);
  return body.length > 0 ? `${who} ${place}\n${body.join("\n")}\n` : undefined;
}

/** What a record says, in a line. */
export function recordGist(record: SessionRecord): string {
  const { seq: _seq, time: _time, type: _type, src: _src, native: _native, ...fields } = record;
  if (record.type === "message")
    return `${record.role}: ${gist(textOf(record.content) || record.content.map(partText).join(" "), 100)}`;
  if (record.type === "usage" && record.usage)
    return usageLine({ ...record.usage, costUsd: record.usage.costUsd ?? null });
  if (record.type === "step")
    return `${record.cause}: messages from #${record.from}, stubs before #${record.stubsBefore}`;
  if (record.type === "cursor") return `line ${record.line} of ${record.path}`;
  return gist(record.type === "foreign" ? record.kind : JSON.stringify(fields), 100);
}

/** Prints `{"<key>":[…]}` as the records come, so that a session of any length takes no memory. */
export async function printRecordsAsJson(
  out: Output,
  key: string,
  records: AsyncIterable<SessionRecord>,
  keep = (_: SessionRecord) => true,
): Promise<void> {
  let lead = `{"${key}":[`;
  for await (const record of records) {
    if (!keep(record)) continue;
    out.write(lead + safeJson(record));
    lead = ",";
  }
  out.line(`${lead === "," ? "" : lead}]}`);
}
