/** Applies an agent's hook events to the store. File changes go to the ledger (the checkpoint log). */

import { mentionsPatterns } from "../config/layers.js";
import type { Env } from "../config/settings.js";
import { type Caller, type HookEvent, UNENDED_CALL } from "../files/hooks/events.js";
import { isCall } from "../files/hooks/history.js";
import {
  beginCall,
  beginReadOnlyCall,
  beginTurn,
  endUnreportedCaptures,
  finishCall,
  type HookContext,
  isReadOnly,
  isTurnBegun,
} from "../files/hooks/record.js";
import type { Warning } from "../model/errors.js";
import { maskedGist } from "../secrets/gist.js";
import { withoutScrubbed } from "../secrets/scrubbed.js";
import { endLease, renewLease } from "../sessions/session-lock.js";
import type { Home } from "../storage/home.js";
import { Environment } from "../workspaces/environment.js";
import { leaveCard, removeCard, sweepCards } from "./tool-server/cards.js";

export interface HookListener {
  onWarning(warning: Warning): void;
  /** Called when one part of the work fails. The other parts still run. */
  onFailure(error: unknown): void;
  /** Receives text for the model after a compaction. Absent if the agent ignores a hook's reply. */
  onRecall?(text: string): void;
}

/**
 * Returns the start of a prompt or command, for the checkpoint list. Secrets are masked, because the ledger
 * outlives a deleted session. If the settings cannot be read, the built-in secret patterns still apply.
 */
async function ledgerGist(
  { attempt }: HookContext,
  environment: Environment,
  kind: "prompt" | "command",
  text: string,
): Promise<string> {
  const patterns = await attempt(async () =>
    mentionsPatterns(environment.configSources()) ? environment.redactPatterns() : [],
  );
  return maskedGist(await withoutScrubbed(environment.home, text), kind, patterns ?? []);
}

/**
 * Updates two kinds of file that other processes read: the session's lease, which shows that it is running,
 * and its cards, which tell the MCP server which session is calling.
 */
function publishActivity(home: Home, agent: string, event: HookEvent): void {
  const { session, project, transcript } = event;
  if (event.moment === "turn-end" || event.moment === "session-end") {
    endLease(home, session);
    sweepCards(home);
    return;
  }
  if (event.moment === "command" || event.moment === "compacted") return;
  renewLease(home, session);
  const card = { session, agent, project, transcript };
  if (event.moment === "prompt") leaveCard(home, card);
  else if ("served" in event && event.served)
    (event.moment === "before" ? leaveCard : removeCard)(home, { ...card, call: event.served });
}

/** Begins a turn. `isInTranscript` says whether the agent has already saved the turn's prompt. */
async function recordPrompt(
  hook: HookContext,
  environment: Environment,
  agent: string,
  caller: Caller,
  text: string,
  isInTranscript: boolean,
): Promise<void> {
  await endUnreportedCaptures(
    hook,
    caller,
    ({ sessions, callId }) => sessions[0] === caller.root && callId !== UNENDED_CALL,
  );
  const { announceSession, countTurns, isDeleted } = await import("./import/hooked.js");
  const count = await hook.attempt(() => countTurns(environment, caller, agent));
  if (count?.current && isInTranscript) count.turns = Math.max(0, count.turns - 1);
  const prompt = isDeleted(hook.home, caller.root) ? "" : await ledgerGist(hook, environment, "prompt", text);
  await hook.attempt(() => announceSession(environment, agent, caller, prompt));
  return beginTurn(hook, caller, prompt, count ?? { turns: 0, current: false });
}

export async function recordHookEvent(
  agent: string,
  event: HookEvent,
  env: Env,
  listener: HookListener,
): Promise<void> {
  const environment = new Environment({ env, cwd: event.project, onWarning: listener.onWarning });
  const hook: HookContext = {
    home: environment.home,
    userHome: environment.places.userHome,
    env,
    attempt: (work) => work().catch((error) => void listener.onFailure(error)),
  };
  await hook.attempt(async () => publishActivity(hook.home, agent, event));

  switch (event.moment) {
    case "before": {
      if (!event.call) return;
      if (await isReadOnly(hook, event.call)) return beginReadOnlyCall(hook, event, event.call);
      const { turnPrompt } = event;
      if (turnPrompt !== undefined && !(await hook.attempt(() => isTurnBegun(hook, event))))
        await hook.attempt(() => recordPrompt(hook, environment, agent, event, turnPrompt, true));
      const text = event.call.command;
      const command = text && (await ledgerGist(hook, environment, "command", text));
      return beginCall(hook, event, event.call, command);
    }
    case "after":
      return event.call && finishCall(hook, event, event.call);
    case "dropped":
      return event.call && endUnreportedCaptures(hook, event, isCall(event, event.call.id));
    case "command":
      return;
    case "compacted": {
      if (!listener.onRecall || !(await environment.sessionSettings()).compaction.recall) return;
      const text = await (await import("./resume/recall.js")).recallAfterCompaction(environment, event);
      return text === undefined ? undefined : listener.onRecall(text);
    }
    case "prompt":
      return recordPrompt(hook, environment, agent, event, event.prompt, false);
    case "turn-end":
    case "session-end": {
      // A background subagent outlives the turn that started it, so a turn's end leaves its calls open.
      const place = event.moment === "turn-end" ? -1 : 0;
      await endUnreportedCaptures(hook, event, ({ sessions }) => sessions.at(place) === event.session);
      if (!event.transcript) return;
      const { importHooked } = await import("./import/hooked.js");
      return importHooked(environment, event.transcript, event.mayBeUnwritten, agent);
    }
  }
}
