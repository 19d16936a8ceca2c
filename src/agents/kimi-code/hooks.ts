/**
 * Kimi Code does not wait for the hook that reports a failed call, and older versions wait for no hook after
 * a call. Such a call's capture is still open when the next call begins, as if the two ran in parallel.
 * `kimi -p` does not wait for the hook that ends its turn either.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { asArray, asObject, asString, type JsonObject } from "../../model/json.js";
import { ifPresent } from "../../storage/files.js";
import { expandHome } from "../discovery.js";
import type { HookContract } from "../hook-contract.js";
import { kimiFolder } from "./places.js";

const target = (input: JsonObject, userHome: string) => [expandHome(asString(input.path), userHome)];

/** Finds the main agent's log. Sessions are grouped by a hash of the folder that they started in. */
function findTranscript(sessions: string, session: string): string | undefined {
  const groups = /^[\w-]+$/.test(session) ? ifPresent(() => readdirSync(sessions)) : undefined;
  return groups?.map((group) => join(sessions, group, session, "agents/main/wire.jsonl")).find(existsSync);
}

const promptText = ({ prompt }: JsonObject) =>
  asString(prompt) ??
  asArray(prompt)
    .flatMap((part) => asString(asObject(part).text) ?? [])
    .join("\n");

export const hooks: HookContract = {
  folder: kimiFolder,
  events: {
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    Interrupt: "turn-end",
    StopFailure: "turn-end",
    Stop: "turn-end",
    // `kimi -p` never reports the end of its session, so nothing may wait for this event.
    SessionEnd: "turn-end",
  },
  writers: /^(Write|Edit|Bash|mcp__.*)$/,
  shells: ["Bash"],
  files: { Write: target, Edit: target },
  failed: (payload) => payload.hook_event_name === "PostToolUseFailure",
  workdirField: "cwd",
  normalize(payload, env, userHome) {
    const sessions = join(kimiFolder(env, userHome), "sessions");
    const search = () => findTranscript(sessions, asString(payload.session_id) ?? "");
    return {
      ...payload,
      agent_id: payload.agent_id === "main" ? undefined : payload.agent_id,
      tool_use_id: payload.tool_call_id,
      prompt: promptText(payload),
      transcript_path: payload.transcript_path ?? (payload.tool_name ? undefined : search()),
    };
  },
  childKey: (session, child) => `${session}/${child}`,
  writesLate: true,
  reply: ({ hookSpecificOutput }) => ({ hookSpecificOutput }),
  install: {
    form: "toml",
    file: "config.toml",
    versions: {
      program: "kimi",
      transcriptField: "app_version",
      since: { Interrupt: "0.14.0" },
      assumed: "0.14.0",
    },
    afterChange: "Restart any Kimi Code that is running.",
  },
};
