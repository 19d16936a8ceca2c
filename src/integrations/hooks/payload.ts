/** Validates the JSON that an agent passes to a hook, and converts it to an agent-independent event. */

import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import type { HookContract } from "../../agents/hook-contract.js";
import type { HookedAgent } from "../../agents/registry.js";
import { typedPrompt } from "../../agents/typed-prompt.js";
import { places } from "../../config/places.js";
import type { Env } from "../../config/settings.js";
import { type Call, type Caller, type HookEvent, UNENDED_CALL } from "../../files/hooks/events.js";
import { TurnlogError } from "../../model/errors.js";
import { importedId, sha256 } from "../../model/ids.js";
import { asObject, asString, isObject, type JsonObject, tryParse } from "../../model/json.js";
import { clip } from "../../model/text.js";
import { isServedByTurnlog, toolAtEnd } from "../../model/tools.js";
import { callDigest } from "../../operations/tool-server/cards.js";

/** Tool names and ids are clipped to this length, since every record of a call repeats them. */
const LABEL_CHARS = 200;

const own = <T>(table: Record<string, T>, key: string): T | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;

const typedIn = (prompt: string) => typedPrompt(prompt) ?? prompt;

function label(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? clip(value, LABEL_CHARS).toWellFormed() : undefined;
}

function required(payload: JsonObject, name: string): string {
  const value = asString(payload[name]);
  if (value) return value;
  throw new TurnlogError(
    "bad_input",
    `The payload has no "${name}". Check that --hook names the right agent.`,
  );
}

function readCall(
  contract: HookContract,
  payload: JsonObject,
  cwd: string,
  userHome: string,
): Call | undefined {
  const tool = required(payload, "tool_name");
  if (!contract.writers.test(tool) || payload.tool_target_is_remote === true) return undefined;
  if (isServedByTurnlog(tool)) return undefined;
  const input = asObject(payload.tool_input);
  const named = own(contract.files, tool)?.(input, userHome) ?? [];
  const files = named.flatMap((path) => (path ? [resolve(cwd, path)] : []));
  if (files.some((path) => path.includes("\0")))
    throw new TurnlogError("bad_input", "The call names a path with a NUL in it, which no file can have.");
  const id = label(payload.tool_use_id);
  const looksFurther =
    contract.respelling?.includes(tool) ||
    (contract.searching?.includes(tool) && !named.some((path) => path && isAbsolute(path)));
  const mayBeElsewhere = looksFurther && !files.some(existsSync);
  return {
    tool: label(tool) ?? tool,
    // Without an id, prefer to hash the paths: a user can edit the content before approving the call.
    id:
      id ?? sha256(JSON.stringify([tool, files.length > 0 ? files : (input.command ?? input)])).slice(0, 16),
    derived: id === undefined,
    replaces: label(payload.parent_tool_use_id),
    // If the files are unknown, as when a tool's input format changes, the workspace is scanned instead.
    files: files.length > 0 && !mayBeElsewhere ? files : undefined,
    command: files.length > 0 ? undefined : asString(input.command),
    // On Windows the same tools may run PowerShell. A chosen shell or environment can change any command.
    isPosixShell:
      contract.shells.includes(tool) && process.platform !== "win32" && !input.shell && !input.env,
    failed: contract.failed?.(payload),
    output: contract.recall
      ?.output(payload)
      .flatMap((text) => asString(text) || [])
      .join("\n"),
    hasNoStatus: contract.recall?.hasNoStatus,
    folder: resolve(cwd, asString(contract.workdirField && input[contract.workdirField]) ?? ""),
  };
}

export function parsePayload(text: string): JsonObject {
  const payload = tryParse(text);
  if (isObject(payload)) return payload;
  throw new TurnlogError("bad_input", "--hook takes one JSON object on stdin, and was given something else.");
}

/** Reads an event, or returns undefined to ignore it. Errors are logged, so never quote the payload. */
export function readPayload(
  agent: HookedAgent,
  contract: HookContract,
  given: JsonObject,
  env: Env,
): HookEvent | undefined {
  const { userHome } = places(env, process.platform);
  const payload = contract.normalize?.(given, env, userHome) ?? given;
  const usual = own(contract.events, required(payload, "hook_event_name"));
  const moment = usual && contract.momentOf ? contract.momentOf(payload, usual) : usual;
  if (!moment) return undefined;

  const native = required(payload, "session_id");
  const cwd = resolve(required(payload, "cwd"));
  const child = asString(payload.agent_id);
  const path = asString(payload.agent_transcript_path) || asString(payload.transcript_path);
  const caller: Caller = {
    root: importedId(agent, native),
    session: importedId(agent, child ? (contract.childKey?.(native, child) ?? child) : native),
    sourceId: native,
    project: resolve(cwd, contract.project?.(payload, env) ?? ""),
    otherFolders: contract.otherFolders?.(payload).map((folder) => resolve(cwd, folder)),
    mayRepeat: contract.repeatsEvents || contract.latestPrompt !== undefined,
    turn: label(payload.turn_id ?? payload.prompt_id),
    transcript: path ? resolve(cwd, path) : contract.transcript?.(env, userHome),
    sharedTranscript: !path,
  };
  switch (moment) {
    case "prompt":
    case "command":
      // A subagent's prompt belongs to the turn that started the subagent, and opens no new turn.
      if (child || contract.isOwnPrompt?.(payload)) return undefined;
      return {
        ...caller,
        moment,
        prompt: typedIn(asString(payload.prompt) ?? ""),
        mayStart: !contract.recall?.atStart,
      };
    case "shell": {
      const call = {
        tool: "Skill",
        id: UNENDED_CALL,
        derived: true,
        folder: cwd,
        command: asString(payload.command),
      };
      return { ...caller, moment: "before", call };
    }
    case "before":
    case "after":
    case "dropped": {
      const call = readCall(contract, payload, cwd, userHome);
      const tool = toolAtEnd(required(payload, "tool_name"));
      const served = tool && callDigest(tool, asObject(payload.tool_input));
      const prompt = moment === "before" && call && path ? contract.latestPrompt?.(path) : undefined;
      if (prompt) return { ...caller, moment, call, served, turn: label(prompt.id), turnPrompt: prompt.text };
      return call || served ? { ...caller, moment, call, served } : undefined;
    }
    case "compacted":
      return (payload.source ?? "compact") === "compact"
        ? { ...caller, moment }
        : { ...caller, moment: "start" };
    case "turn-end":
    case "session-end": {
      // A session that ends before its first prompt has no transcript file, and some subagents never do.
      const mayBeUnwritten =
        moment === "session-end" || caller.session !== caller.root || contract.writesLate === true;
      return { ...caller, moment, mayBeUnwritten };
    }
  }
}
