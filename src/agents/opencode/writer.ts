/** opencode's database is its own, so a session goes in through `opencode import`. */
import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { isMedia, type Message, type Part, textOf } from "../../model/message.js";
import { writeUrl } from "../../projection/dialects/parts.js";
import { partsOf } from "../../projection/entry.js";
import { isHostMarkup } from "../reader.js";
import { timeOf, type Writer, type Written } from "../writer.js";
import { opencodeData } from "./agent.js";

const NO_TOKENS = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } };

/** An id has the time and a counter in 48 bits, then random letters. Messages and parts are ordered by it. */
function idAt(prefix: string, time: Date, counter = 0): string {
  const order = BigInt(time.getTime()) * 4096n + BigInt(counter);
  const digits = BigInt.asUintN(48, prefix === "ses" ? ~order : order)
    .toString(16)
    .padStart(12, "0");
  return `${prefix}_${digits}${randomBytes(7).toString("hex")}`;
}

function partOf(part: Part, answers: Message | undefined, start: number): JsonObject {
  if (isMedia(part)) return { type: "file", mime: part.mediaType, url: writeUrl(part) };
  if (part.type !== "tool_call")
    return { type: "text", text: textOf([part]), synthetic: isHostMarkup(textOf([part])) || undefined };
  const result = answers && partsOf(answers, "tool_result").find(({ callId }) => callId === part.id);
  const text = textOf(result?.content ?? []);
  const outcome = result?.isError
    ? { status: "error", error: text }
    : { status: "completed", output: text, title: part.name, metadata: {} };
  return {
    type: "tool",
    callID: part.id,
    tool: part.name,
    state: { ...outcome, input: part.input, time: { start, end: start } },
  };
}

function convert(messages: Message[], session: Written): Json[] {
  const { id: sessionID, workdir: directory, title } = session;
  // No model is named, so that opencode goes on with the user's own.
  const model = { providerID: "", modelID: "" };
  let parentID = "";
  const lines = messages.flatMap((message, index): Json[] => {
    if (message.role === "tool") return [];
    const time = timeOf(session, index);
    const [id, created] = [idAt("msg", time), time.getTime()];
    if (message.role === "user") parentID = id;
    const finish = messages[index + 1]?.role === "tool" ? "tool-calls" : "stop";
    const own =
      message.role === "user"
        ? { time: { created }, model }
        : {
            time: { created, completed: created },
            ...model,
            parentID,
            mode: "build",
            path: { cwd: directory, root: directory },
            cost: 0,
            tokens: NO_TOKENS,
            finish,
          };
    const parts = message.content.map((part, nth) => ({
      id: idAt("prt", time, nth),
      sessionID,
      messageID: id,
      ...partOf(part, messages[index + 1], created),
    }));
    return [{ info: { id, sessionID, role: message.role, agent: "build", ...own }, parts }];
  });
  const created = session.createdAt.getTime();
  return [{ info: { id: sessionID, directory, title, time: { created, updated: created } } }, ...lines];
}

export const writer: Writer = {
  budget: 80_000,
  resumesAnywhere: true,
  newId: (now) => idAt("ses", now),
  convert,
  pathOf: (_, { env, userHome }) => resolve(opencodeData(env, userHome), env.OPENCODE_DB || "opencode.db"),

  put(lines, session, host) {
    const [first = {}, ...messages] = lines;
    const kept = asObject(asObject(first).info);
    // A row of the database has its columns' names, where an export has these.
    const { id, parentID, title, time, slug = session.id, version = "1" } = kept;
    const required = {
      id,
      parentID,
      title,
      time,
      slug,
      version,
      projectID: "global",
      directory: session.workdir,
    };
    const info = "projectID" in kept ? kept : required;
    host.run("import", host.scratch(JSON.stringify({ info, messages })));
    return true;
  },
};
