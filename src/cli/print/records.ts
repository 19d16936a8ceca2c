/** Renders a session's records as text for the terminal. */

import { localTime, usageLine } from "../../model/figures.js";
import { asObject, isObject, tryParse } from "../../model/json.js";
import { inputText, type Part, type Role, type ToolResultPart, textOf } from "../../model/message.js";
import { isReread, type RecordOf, type SessionRecord } from "../../model/records.js";
import { countLines, gist, plural } from "../../model/text.js";
import type { LogRecord } from "../../sessions/log.js";
import type { Output, Style } from "../output.js";
import { safe, safeJson, safeLine } from "../safe-text.js";
import { argumentLines } from "./arguments.js";

const ROLE_STYLES: Record<Role, Style> = { user: "green", assistant: "cyan", tool: "yellow", system: "dim" };

/** System text, or text that the agent program injected, is folded to one line if over either limit. */
const UNFOLDED = { lines: 2, chars: 200 };

/** Extracts a command's output from the JSON that Codex wraps it in. Other output is returned unchanged. */
function unwrapped(output: string): string {
  const wrapper = asObject(output.startsWith('{"output":') && tryParse(output));
  const { output: inner, metadata, ...others } = wrapper;
  return typeof inner === "string" && isObject(metadata) && Object.keys(others).length === 0 ? inner : output;
}

function resultHeading({ name, isError, exitCode }: ToolResultPart): string {
  return `← ${[name, isError ? "error" : "result", exitCode && `(exit ${exitCode})`].filter(Boolean).join(" ")}`;
}

function partText(part: Part): string {
  switch (part.type) {
    case "text":
      return part.text;
    case "reasoning":
      return part.text && `(thinking) ${part.text}`;
    case "tool_call":
      return `→ ${part.name}\n${inputText(part)}`;
    case "tool_result":
      return `${resultHeading(part)}\n${part.content.map(partText).join("\n")}`;
    case "image":
    case "file":
      return `[${[part.type, part.mediaType, part.blob?.slice(0, 16) ?? part.url].filter(Boolean).join(" ")}]`;
    default:
      return `[${Object(part.data).type ?? part.type}]`;
  }
}

/** Indents every line of content, so that no line can look like a record's heading. */
const indented = (text: string) =>
  safe(text)
    .trimEnd()
    .replace(/^(?=.)/gm, "  ");

function folded(text: string): string {
  const lines = countLines(text.trim());
  if (lines <= UNFOLDED.lines && text.length <= UNFOLDED.chars) return text;
  return `${gist(text, 56)} [${plural(lines, "line")} folded]`;
}

function renderPart(out: Output, part: Part, quiet: boolean, full: boolean): string {
  if (part.type === "tool_call") {
    const lines = argumentLines(part).map(({ text, style }) => text && `  ${out.paint(style, text)}`);
    return [`  → ${out.paint("bold", safeLine(part.name))}`, ...lines].join("\n");
  }
  const isPlainResult = part.type === "tool_result" && !full && part.content.length === 1;
  const text = isPlainResult
    ? `${resultHeading(part)}\n${unwrapped(part.content.map(partText).join())}`
    : partText(part);
  const dim = quiet || part.type === "reasoning" || part.type === "tool_result";
  // Colour each line separately, since a pager may start its screen at any line.
  return indented(text).replace(/.+/g, (line) => out.paint(dim ? "dim" : undefined, line));
}

function bodyOf(out: Output, message: RecordOf<"message">, full: boolean): string[] {
  const { role, voice, typed, content } = message;
  const byHost = role === "system" || voice === "injected";
  const render = (part: Part) => renderPart(out, part, byHost, full);
  if (full || (!byHost && typed === undefined)) return content.map(render);

  const text = textOf(content);
  const others = content.filter((part) => part.type !== "text").map(render);
  if (byHost || typed === undefined) return [out.paint("dim", indented(folded(text))), ...others];
  // A slash command is sent as markup that says no more than what was typed.
  const same = text.trim() === typed.trim() || (voice === "command" && content.length === 1);
  const added = plural(Math.max(1, countLines(text) - countLines(typed)), "line");
  return [indented(typed), same ? "" : out.paint("dim", `  [${added} from the agent folded]`), ...others];
}

/** Returns undefined for a record with nothing to show. Unless `full`, text the agent injected is folded. */
export function renderRecord(out: Output, record: LogRecord, full = false): string | undefined {
  const turn = record.turn === undefined ? "" : ` · turn ${record.turn}`;
  const place = out.paint("dim", `#${record.seq} ${localTime(record.time)}${turn}`);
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

  const body = bodyOf(out, record, full).filter(Boolean);
  const notes = [record.voice, record.amends && `replaces #${record.amends.seq}`].filter(Boolean).join(", ");
  const who =
    out.paint("bold", out.paint(ROLE_STYLES[record.role], record.role)) + (notes && ` (${safeLine(notes)})`);
  return body.length > 0 ? `${who} ${place}\n${body.join("\n")}\n` : undefined;
}

/** Returns a one-line summary of a record. */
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

/** Streams the records as `{"<key>":[…]}`, so that memory use does not grow with the session's length. */
export async function printRecordsAsJson(
  out: Output,
  key: string,
  records: AsyncIterable<SessionRecord>,
): Promise<void> {
  let lead = `{"${key}":[`;
  for await (const record of records) {
    // Masking is left to the store, which keeps signatures and images whole.
    out.writeExact(lead + safeJson(record));
    lead = ",";
  }
  out.writeExact(`${lead === "," ? "" : lead}]}\n`);
}
