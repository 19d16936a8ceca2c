import { hash, randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { partsOf } from "../../context/entry.js";
import { asObject, asString, type Json, tryParse } from "../../model/json.js";
import { type Message, textOf } from "../../model/message.js";
import { type AgentHost, asJsonLines, timeOf, type Writer } from "../writer.js";
import { partOf } from "./lines.js";
import { geminiFolder } from "./places.js";

const MARKER = ".project_root";

/** Returns a project's path as Gemini CLI registers it: on Windows, in lower case. */
const registeredPath = (path: string) => (process.platform === "win32" ? path.toLowerCase() : path);

/**
 * Returns the folder that Gemini CLI has registered for a project. Failing that, returns the first of `slug`,
 * `slug-1` and so on that belongs to this project or is unused.
 */
function projectFolder(workdir: string, host: AgentHost): string {
  const home = geminiFolder(host.env, host.userHome);
  const registry = asObject(asObject(tryParse(host.read(join(home, "projects.json")) ?? "")).projects);
  const key = registeredPath(workdir);
  const registered = Object.hasOwn(registry, key) && asString(registry[key]);
  if (registered && /^[\w-]+$/.test(registered)) return join(home, "tmp", registered);
  const slug =
    basename(workdir)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "") || "project";
  for (let nth = 0; ; nth++) {
    const name = nth === 0 ? slug : `${slug}-${nth}`;
    const owner = host.read(join(home, "tmp", name, MARKER))?.trim();
    if (owner === undefined ? !Object.values(registry).includes(name) : registeredPath(owner) === key)
      return join(home, "tmp", name);
  }
}

/** Prefixes a tool name if needed: Gemini requires a letter or an underscore first. */
const toolName = (name: string) => (/^[A-Za-z_]/.test(name) ? name : `_${name}`.slice(0, 64));

function callsOf(reply: Message, answers: Message | undefined, timestamp: string): Json[] {
  const results = answers ? partsOf(answers, "tool_result") : [];
  return partsOf(reply, "tool_call").map(({ id, name: given, input: args }, index) => {
    const name = toolName(given);
    const failed = results[index]?.isError;
    const response = { [failed ? "error" : "output"]: textOf(results[index]?.content ?? []) };
    return {
      id,
      name,
      args,
      result: [{ functionResponse: { id, name, response } }],
      status: failed ? "error" : "success",
      timestamp,
    };
  });
}

export const writer: Writer = {
  budget: 400_000,
  resumesAnywhere: false,

  convert(messages, session) {
    const startTime = session.createdAt.toISOString();
    const header = {
      sessionId: session.id,
      projectHash: hash("sha256", session.workdir),
      startTime,
      lastUpdated: startTime,
      kind: "main",
    };
    const lines = messages.flatMap((message, index): Json[] => {
      const head = { id: randomUUID(), timestamp: timeOf(session, index).toISOString() };
      if (message.role === "user") return [{ ...head, type: "user", content: message.content.map(partOf) }];
      if (message.role !== "assistant") return [];
      const calls = callsOf(message, messages[index + 1], head.timestamp);
      const toolCalls = calls.length > 0 ? calls : undefined;
      return [{ ...head, type: "gemini", content: textOf(message.content), toolCalls }];
    });
    return [header, ...lines];
  },

  pathOf({ id, parentId, workdir, createdAt }, host) {
    const chats = join(projectFolder(workdir, host), "chats");
    const time = createdAt.toISOString().slice(0, 16).replace(":", "-");
    return parentId
      ? join(chats, parentId, `${id}.jsonl`)
      : join(chats, `session-${time}-${id.slice(0, 8)}.jsonl`);
  },

  put(lines, session, host) {
    host.create(join(projectFolder(session.workdir, host), MARKER), [session.workdir]);
    function* text() {
      yield* asJsonLines(lines);
      // Gemini CLI expires a session by `lastUpdated`, not by the file's modification time.
      yield* asJsonLines([{ $set: { lastUpdated: host.now.toISOString() } }]);
    }
    return host.create(this.pathOf(session, host), text());
  },
};
