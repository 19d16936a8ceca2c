/** What each of an agent's hook events does to the store. A tool's events need only the ledger, and read no settings. */

import { mentionsPatterns } from "../config/layers.js";
import type { Env } from "../config/settings.js";
import { type HookEvent, UNENDED_CALL } from "../files/hooks/events.js";
import { isCall } from "../files/hooks/history.js";
import { beginCall, beginTurn, finishCall, type HookContext, settle } from "../files/hooks/record.js";
import type { Warning } from "../model/errors.js";
import { maskedGist } from "../secrets/gist.js";
import { withoutScrubbed } from "../secrets/scrubbed.js";
import { endLease, renewLease } from "../sessions/session-lock.js";
import type { Home } from "../storage/home.js";
import { Environment } from "../workspaces/environment.js";
import { leaveCard, removeCard, sweepCards } from "./tool-server/cards.js";

export interface HookListener {
  onWarning(warning: Warning): void;
  /** Hears of a part of the work that failed, while the rest went on. */
  onFailure(error: unknown): void;
  /** Takes text for the model, after a compaction. Missing if the agent would not hear a reply. */
  onRecall?(text: string): void;
}

/**
 * How a prompt or a command began, for the list of checkpoints. The ledger outlives a session that is deleted,
 * so it is given no secrets to keep. Settings that cannot be read cost only the user's own patterns.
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

/** Tells other processes that the session is at work, or no longer is. */
function announce(home: Home, agent: string, event: HookEvent): void {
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
    attempt: (work) => work().catch((error) => void listener.onFailure(error)),
  };
  await hook.attempt(async () => announce(hook.home, agent, event));

  switch (event.moment) {
    case "before": {
      const text = event.call?.command;
      const command = text && (await ledgerGist(hook, environment, "command", text));
      return event.call && beginCall(hook, event, event.call, command);
    }
    case "after":
      return event.call && finishCall(hook, event, event.call);
    case "dropped":
      return event.call && settle(hook, event, isCall(event, event.call.id));
    case "command":
      return;
    case "compacted": {
      if (!listener.onRecall || !(await environment.sessionSettings()).compaction.recall) return;
      const text = await (await import("./resume/recall.js")).recallAfterCompaction(environment, event);
      return text === undefined ? undefined : listener.onRecall(text);
    }
    case "prompt": {
      await settle(
        hook,
        event,
        ({ sessions, callId }) => sessions[0] === event.root && callId !== UNENDED_CALL,
      );
      const { announceSession, countTurns } = await import("./import/hooked.js");
      const count = (await hook.attempt(() => countTurns(environment, event, agent))) ?? {
        turns: 0,
        current: false,
      };
      const prompt = await ledgerGist(hook, environment, "prompt", event.prompt);
      await hook.attempt(() => announceSession(environment, agent, event, prompt));
      return beginTurn(hook, event, prompt, count);
    }
    case "turn-end":
    case "session-end": {
      // A subagent in the background works on after the turn that started it.
      const place = event.moment === "turn-end" ? -1 : 0;
      await settle(hook, event, ({ sessions }) => sessions.at(place) === event.session);
      if (!event.transcript) return;
      const { importHooked } = await import("./import/hooked.js");
      return importHooked(environment, event.transcript, event.mayBeUnwritten, agent);
    }
  }
}
