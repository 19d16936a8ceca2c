import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { writeBlock } from "../../context/dialects/anthropic.js";
import { asJsonLines, timeOf, type Writer } from "../writer.js";
import { claudeFolder } from "./places.js";

const FOLDER_CHARS = 200;

/** Returns Claude Code's name for a project's folder. A long name is cut, and ends with a hash of the path. */
function projectFolder(workdir: string): string {
  const slug = workdir.replace(/[^a-zA-Z0-9]/g, "-");
  if (slug.length <= FOLDER_CHARS) return slug;
  let hash = 0;
  for (let at = 0; at < workdir.length; at++) hash = (Math.imul(hash, 31) + workdir.charCodeAt(at)) | 0;
  return `${slug.slice(0, FOLDER_CHARS)}-${Math.abs(hash).toString(36)}`;
}

export const writer: Writer = {
  budget: 110_000,
  resumesAnywhere: true,

  convert(messages, session) {
    const uuids = messages.map(() => randomUUID());
    return messages.map(({ role, content }, index) => {
      const type = role === "assistant" ? role : "user";
      return {
        type,
        uuid: uuids[index],
        parentUuid: uuids[index - 1] ?? null,
        isSidechain: false,
        sessionId: session.id,
        cwd: session.workdir,
        timestamp: timeOf(session, index).toISOString(),
        message: { role: type, content: content.map(writeBlock) },
      };
    });
  },

  pathOf({ id, parentId, workdir }, { env, userHome }) {
    const project = join(claudeFolder(env, userHome), "projects", projectFolder(workdir));
    return parentId
      ? join(project, parentId, "subagents", `agent-${id}.jsonl`)
      : join(project, `${id}.jsonl`);
  },

  // Claude Code expires a session by its file's modification time, so a new file already counts as recent.
  put(lines, session, host) {
    const path = this.pathOf(session, host);
    if (session.parentId && session.profile)
      host.create(path.replace(/jsonl$/, "meta.json"), [
        JSON.stringify({ agentType: session.profile, description: session.title }),
      ]);
    return host.create(path, asJsonLines(lines));
  },
};
