import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { isObject } from "../../model/json.js";
import { asJsonLines, mapLines, timeOf, type Writer } from "../writer.js";
import { contentOf } from "./lines.js";
import { qwenProjects } from "./places.js";

export const writer: Writer = {
  budget: 80_000,
  resumesAnywhere: false,

  convert(messages, session) {
    const uuids = messages.map(() => randomUUID());
    return messages.map((message, index) => ({
      uuid: uuids[index],
      parentUuid: uuids[index - 1] ?? null,
      sessionId: session.id,
      timestamp: timeOf(session, index).toISOString(),
      type: message.role === "tool" ? "tool_result" : message.role,
      cwd: session.workdir,
      message: contentOf(message),
    }));
  },

  pathOf({ id, parentId, workdir }, { env, userHome }) {
    const folder = process.platform === "win32" ? workdir.toLowerCase() : workdir;
    const project = join(qwenProjects(env, userHome), folder.replace(/[^a-zA-Z0-9]/g, "-"));
    return parentId
      ? join(project, "subagents", parentId, `agent-${id}.jsonl`)
      : join(project, "chats", `${id}.jsonl`);
  },

  /** Updates the root line's `cwd`: Qwen Code ignores a session whose first line names another folder. */
  put(lines, session, host) {
    const moved = mapLines(lines, (line) =>
      isObject(line) && line.parentUuid === null ? { ...line, cwd: session.workdir } : line,
    );
    return host.create(this.pathOf(session, host), asJsonLines(moved));
  },
};
