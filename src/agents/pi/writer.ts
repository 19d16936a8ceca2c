import { join } from "node:path";
import { has, partsOf } from "../../context/entry.js";
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import type { Message } from "../../model/message.js";
import { asJsonLines, mapLines, type SessionToWrite, timeOf, type Writer } from "../writer.js";
import { blockOf } from "./lines.js";
import { chosenSessionFolder, piFolder, SESSION_NAME } from "./places.js";

const NONE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
/** Older versions of pi fail on a reply that has no usage. */
const NO_USAGE = { ...NONE, totalTokens: 0, cost: { ...NONE, total: 0 } };

function messagesOf(message: Message): JsonObject[] {
  const { role, content } = message;
  if (role === "user") return [{ role, content: content.map(blockOf) }];
  if (role === "assistant") {
    const stopReason = has(message, "tool_call") ? "toolUse" : "stop";
    return [{ role, content: content.map(blockOf), usage: NO_USAGE, stopReason }];
  }
  return partsOf(message, "tool_result").map(({ callId, name, content, isError = false }) => ({
    role: "toolResult",
    toolCallId: callId,
    toolName: name,
    content: content.map(blockOf),
    isError,
  }));
}

/** Gives usage to a reply that has none, since the store keeps no usage of zero. */
function withUsage(line: Json): Json {
  const message = asObject(asObject(line).message);
  if (message.role !== "assistant" || message.usage) return line;
  return { ...asObject(line), message: { ...message, usage: NO_USAGE } };
}

const ownLines = (lines: Iterable<Json>) => mapLines(lines, withUsage);

const stemOf = (createdAt: Date, id: string) => `${createdAt.toISOString().replace(/[:.]/g, "-")}_${id}`;

/** Returns a session's relative path. A subagent goes under its parent's folder, where extensions look. */
function pathInProject({ id, parentId, createdAt, sourcePath = "" }: SessionToWrite): string[] {
  const own = `${stemOf(createdAt, id)}.jsonl`;
  if (parentId === undefined) return [own];
  const names = sourcePath.split(/[/\\]/);
  const start = names.findIndex((name) => SESSION_NAME.test(name));
  const below = names.slice(Math.max(0, start));
  const isReusable =
    below.some((name) => SESSION_NAME.exec(name)?.[1] === parentId) &&
    below.every((name) => /^\w[\w.-]*$/.test(name));
  return isReusable ? below : [stemOf(createdAt, parentId), own];
}

export const writer: Writer = {
  budget: 80_000,
  resumesAnywhere: false,
  ownLines,

  convert(messages, session) {
    const header = {
      type: "session",
      version: 3,
      id: session.id,
      timestamp: session.createdAt.toISOString(),
      cwd: session.workdir,
    };
    const all = messages.flatMap(messagesOf);
    const idOf = (index: number) => index.toString(16).padStart(8, "0");
    const lines = all.map((message, index) => {
      const time = timeOf(session, index);
      const parentId = index === 0 ? null : idOf(index - 1);
      return {
        type: "message",
        id: idOf(index),
        parentId,
        timestamp: time.toISOString(),
        message: { ...message, timestamp: time.getTime() },
      };
    });
    return [header, ...lines];
  },

  pathOf(session, { env, userHome }) {
    const project = `--${session.workdir.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`;
    const folder = chosenSessionFolder(env, userHome) ?? join(piFolder(env, userHome), "sessions", project);
    return join(folder, ...pathInProject(session));
  },

  /** Updates the header's `cwd`, since pi refuses a session whose working directory no longer exists. */
  put(lines, session, host) {
    const moved = mapLines(ownLines(lines), (line) =>
      asObject(line).type === "session" ? { ...asObject(line), cwd: session.workdir } : line,
    );
    return host.create(this.pathOf(session, host), asJsonLines(moved));
  },
};
