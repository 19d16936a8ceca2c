/** opencode's database is its own, so a session goes in through its `import` command. Conversions are written for version 1, and upgraded. */
import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import { writeUrl } from "../../context/dialects/parts.js";
import { partsOf } from "../../context/entry.js";
import { TurnlogError } from "../../model/errors.js";
import {
  asArray,
  asObject,
  asString,
  type Json,
  type JsonObject,
  stringOf,
  tryParse,
} from "../../model/json.js";
import { isMedia, type Message, type Part, textOf } from "../../model/message.js";
import { isHostMarkup } from "../reader.js";
import { type AgentHost, timeOf, type Writer, type Written } from "../writer.js";
import { opencodeDatabase } from "./places.js";
import { upgraded } from "./upgrade.js";
import { isVersion2 } from "./version-2.js";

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
  // No model of opencode's wrote these, and none is named.
  const model = { providerID: "", modelID: "" };
  let parentID = "";
  const lines = messages.flatMap((message, index): Json[] => {
    if (message.role === "tool") return [];
    const time = timeOf(session, index);
    const id = idAt("msg", time);
    const created = time.getTime();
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

/** Version 1 prints a bare number, and version 2 its name and a `v` before it. */
const isVersion1 = (host: AgentHost) => Number(/(\d+)\.\d+\.\d+/.exec(host.run("--version"))?.[1] ?? 1) < 2;

/** Version 1 goes on with the model of the last prompt, and has no way to say "the usual one". This finds it as opencode does. */
function usualModel(host: AgentHost): JsonObject {
  const { env, userHome } = host;
  const configured = asString(asObject(tryParse(host.run("debug", "config"))).model);
  const offered = configured ? [configured] : host.run("models").split(/\r?\n/);
  const state = resolve(env.XDG_STATE_HOME || join(userHome, ".local", "state"), "opencode", "model.json");
  const recent = asArray(asObject(tryParse(host.read(state) ?? "")).recent)
    .map(asObject)
    .map(({ providerID, modelID }) => `${stringOf(providerID)}/${stringOf(modelID)}`);
  const [providerID = "", ...rest] = (
    recent.find((name) => offered.includes(name)) ??
    offered[0] ??
    ""
  ).split("/");
  return { providerID, modelID: rest.join("/") };
}

function importInVersion1(kept: JsonObject, messages: Json[], session: Written, host: AgentHost): void {
  if (messages.some((message) => isVersion2(asObject(message))))
    throw new TurnlogError(
      "bad_input",
      `Session ${session.id} is from opencode 2, and the opencode that is installed is version 1, which cannot take it. Upgrade opencode, or fork the session and move the fork.`,
    );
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
  const unnamed = messages
    .map((message) => asObject(asObject(message).info))
    .filter(({ model }) => asObject(model).modelID === "");
  const model = unnamed.length > 0 ? usualModel(host) : undefined;
  for (const prompt of unnamed) prompt.model = model;
  host.run("import", host.scratch(JSON.stringify({ info, messages })));
}

/** The session names no model, so version 2 goes on with the user's own. */
function importInVersion2(kept: JsonObject, messages: Json[], session: Written, host: AgentHost): void {
  const { id, parentID, title, time, cost = 0, tokens = NO_TOKENS } = kept;
  const info = {
    id,
    parentID,
    title,
    time,
    cost,
    tokens,
    projectID: "global",
    location: { directory: session.workdir },
  };
  const file = host.scratch(JSON.stringify({ info, messages: upgraded(messages) }));
  host.run("session", "import", "--standalone", file);
}

export const writer: Writer = {
  budget: 80_000,
  resumesAnywhere: true,
  parentsFirst: true,
  newId: (now) => idAt("ses", now),
  convert,
  pathOf: (_, { env, userHome }) => opencodeDatabase(env, userHome),

  put(lines, session, host) {
    const [first = {}, ...messages] = lines;
    const give = isVersion1(host) ? importInVersion1 : importInVersion2;
    give(asObject(asObject(first).info), messages, session, host);
    return true;
  },
};
