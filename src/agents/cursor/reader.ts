/**
 * Reads Cursor's editor database and its agent's transcript files. The transcript files have no tool results,
 * usage, ids or working directory.
 */
import { readAnthropic } from "../../context/dialects/anthropic.js";
import { asArray, asObject, asString, isObject, type JsonObject, rest } from "../../model/json.js";
import { textOf } from "../../model/message.js";
import type { Draft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { folderAbove, headerEntry, inTag } from "../fields.js";
import { folderOf, foreign, isoTime, type Reader, type SourceFile, uuidIn } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";
import { readBubble } from "./bubbles.js";
import { database } from "./database.js";

const LINES_TO_FIND_FOLDER = 200;

const isMessage = (line: JsonObject) =>
  (line.role === "user" || line.role === "assistant") && "content" in asObject(line.message) && !line.type;

/** Parses a prompt's `<timestamp>` tag, which looks like `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`. */
function timeIn(prompt: string): string | undefined {
  const [, day, clock, sign = "+", hours = "0", minutes = "00"] =
    /<timestamp>\w+, (\w+ \d+, \d{4}), ([\d:]+ [AP]M) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)/.exec(
      prompt.slice(0, 2000),
    ) ?? [];
  return day && isoTime(`${day} ${clock} GMT${sign}${hours.padStart(2, "0")}${minutes}`);
}

const slugOf = (path: string) =>
  path
    .replace(/[^a-z0-9]+/gi, "-")
    .replace(/^-|-$/g, "")
    .toLowerCase();

/**
 * Reads the working directory from `.workspace-trusted`, or else infers it from the paths in tool calls.
 * Cursor names its project folder after the working directory, with dashes for punctuation. So this looks
 * along each path for a folder whose dashed form equals the project folder's name.
 */
function workdirOf(lines: Iterable<JsonObject>, file: SourceFile): string | undefined {
  const levels = [0, 1, 2, 3].find((level) => folderAbove(file, level) === "agent-transcripts");
  if (levels === undefined) return undefined;
  const trusted = asObject(file.values(`${"../".repeat(levels + 1)}.workspace-trusted`)[0]).workspacePath;
  if (typeof trusted === "string") return folderOf(trusted);
  const slug = slugOf(folderAbove(file, levels + 1) ?? "");
  let left = LINES_TO_FIND_FOLDER;
  for (const line of lines) {
    const inputs = asArray(asObject(line.message).content).flatMap((block) =>
      Object.values(asObject(asObject(block).input)),
    );
    for (const path of inputs
      .flatMap((value) => folderOf(value) ?? [])
      .filter((text) => /^(?:\/|[a-z]:[/\\])/i.test(text))) {
      const folders = Array.from(`${path}/`.matchAll(/[/\\]/g), ({ index }) => path.slice(0, index));
      const folder = folders.find((each) => slugOf(each) === slug);
      if (folder) return folder;
    }
    if (--left === 0) break;
  }
  return undefined;
}

function readLine(line: JsonObject, memory: JsonObject): Draft {
  if (!isMessage(line)) return foreign(line, line.type, asString(line.error));
  const { content } = asObject(line.message);
  const numbered = asArray(content).map((block) => {
    if (asObject(block).type !== "tool_use") return block;
    memory.calls = tokens(memory.calls) + 1;
    return { id: `call_${memory.calls}`, ...asObject(block) };
  });
  const message = readAnthropic({ role: line.role, content: Array.isArray(content) ? numbered : content });
  message.native = rest(line, "role", "message");
  if (message.role !== "user") return message;
  message.time = timeIn(textOf(message.content));
  markTyped(message, (text) => inTag(text, "user_query") ?? typedPrompt(text));
  return message;
}

export const reader: Reader = {
  source: "cursor",
  version: 2,
  rewinds: "list",
  prefersDatabase: true,
  keepsBeside: /\/\.workspace-trusted$/,
  passesOver: ["chat", "error", "turn_ended"],
  database,

  recognizes: isMessage,

  identify(lines, file, opening) {
    const [first = {}] = lines;
    if (isObject(first.$chat)) {
      const { id, parent, workdir, createdAt } = first.$chat;
      const sourceId = asString(id) ?? opening.fingerprint;
      return {
        sourceId,
        parentKey: asString(parent),
        workdir: asString(workdir),
        createdAt: isoTime(createdAt),
      };
    }
    // A chat's id names its file, or else the folder around a `transcript.jsonl`.
    const isNested = file.stem === "transcript";
    const id = uuidIn(isNested ? file.folder : file.stem);
    const above = (levels: number) => folderAbove(file, levels + Number(isNested));
    const { content } = asObject(first.message);
    return {
      sourceId: id ?? opening.fingerprint,
      tentative: id ? undefined : true,
      formerSourceId: id && isNested ? opening.fingerprint : undefined,
      parentKey: above(0) === "subagents" ? above(1) : undefined,
      workdir: workdirOf(lines, file),
      createdAt: timeIn(asString(asObject(asArray(content)[0]).text) ?? ""),
    };
  },

  read(line, memory) {
    if (isObject(line.$bubble)) return readBubble(line.$bubble, line.edit, memory);
    if (!isObject(line.$chat)) return { draft: readLine(line, memory) };
    memory.model = line.$chat.model;
    return headerEntry(line.$chat, line.$chat.name, "chat");
  },

  children: () => [{ folder: "subagents", prefix: "", deep: true }],
};
