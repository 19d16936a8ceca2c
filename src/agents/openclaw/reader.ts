/** OpenClaw is built on pi, and writes its format. */
import { asObject, asString, type JsonObject } from "../../model/json.js";
import { reader as pi } from "../pi/reader.js";
import type { Reader, SourceFile } from "../reader.js";
import { markTyped, typedPrompt } from "../typed-prompt.js";
import { database } from "./database.js";

const SCHEDULED = /^(?:\[cron:|\[OpenClaw heartbeat|Read HEARTBEAT\.md)/;
/** Facts about the chat that a message came from, and then its time, go before what was typed. */
const ENVELOPE =
  /^(?:[^\n]{1,80} \(untrusted[^\n]{0,80}\):\n```json\n[^`]*```\s*){0,8}(?:\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d [^\]\n]{1,30}\] )?/;

const isOwn = ({ type, customType }: JsonObject) =>
  type === "custom" && /^(?:openclaw[:.]|model-snapshot$)/.test(asString(customType) ?? "");

/** The index beside the files has each session under its key. */
function parentOf(id: string, file: SourceFile): string | undefined {
  const index = asObject(file.values("sessions.json")[0]);
  const key = asString(
    Object.values(index)
      .map(asObject)
      .find(({ sessionId }) => sessionId === id)?.spawnedBy,
  );
  return key && asString(asObject(index[key]).sessionId);
}

export const reader: Reader = {
  ...pi,
  source: "openclaw",
  mistakenFor: ["pi"],
  keepsBeside: /\/sessions\.json$/,
  database,

  recognizes: (line) => (isOwn(line) ? 2 : (pi.recognizes?.(line) ?? 0)),

  identify(lines, file, opening) {
    const [first = {}] = lines;
    const { sourceId, forkKey, workdir, createdAt } = pi.identify(lines, file, opening);
    return {
      sourceId,
      forkKey,
      workdir,
      createdAt,
      parentKey: asString(first.$parent) ?? parentOf(sourceId, file),
    };
  },

  read(...args) {
    const entries = [pi.read(...args)].flat();
    for (const { draft } of entries) {
      if (draft.type !== "message" || draft.role !== "user" || draft.voice) continue;
      markTyped(draft, (text) =>
        SCHEDULED.test(text) ? undefined : typedPrompt(text.replace(ENVELOPE, "")),
      );
    }
    return entries;
  },
};
