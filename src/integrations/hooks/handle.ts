/** One call of `--hook`. A tool's events need only the ledger; settings and the index load for the others. */

import { existsSync } from "node:fs";
import { places } from "../../config/places.js";
import type { Env } from "../../config/settings.js";
import type { Warning } from "../../model/errors.js";
import { endLease, renewLease } from "../../sessions/hooked.js";
import type { Home } from "../../storage/home.js";
import { layout } from "../../storage/layout.js";
import { leaveCard, removeCard, sweepCards } from "./callers.js";
import type { Agent } from "./contracts.js";
import { ledgerGist } from "./gist.js";
import { type HookEvent, readPayload, UNENDED_CALL } from "./payload.js";
import { isCall } from "./recall.js";
import { beginCall, beginTurn, finishCall, type Recorder, settle } from "./record.js";
import { undoArguments } from "./undo-command.js";

export interface UndoRequest {
  session: string;
  folder: string;
  words: string[];
}

export interface Listener {
  onWarning(warning: Warning): void;
  /** Hears of a part of the work that failed, while the rest went on. */
  onFailure(error: unknown): void;
  /** The person typed the undo command, with these words after it. Missing if the agent would not hear a reply. */
  onUndo?(request: UndoRequest): void | Promise<void>;
}

/** Tells other processes that the session is at work, or no longer is. */
function announce(home: Home, agent: Agent, event: HookEvent): void {
  const { session, project, transcript } = event;
  if (event.moment === "turn-end" || event.moment === "session-end") {
    endLease(home, session);
    sweepCards(home);
    return;
  }
  if (event.moment === "command") return;
  renewLease(home, session);
  const card = { session, agent, project, transcript };
  if (event.moment === "prompt") leaveCard(home, card);
  else if ("served" in event && event.served)
    (event.moment === "before" ? leaveCard : removeCard)(home, { ...card, call: event.served });
}

export async function handleHook(agent: Agent, payload: string, env: Env, listener: Listener): Promise<void> {
  const { store, userHome } = places(env, process.platform);
  const event = readPayload(agent, payload, { env, userHome });
  if (!event) return;
  const recorder: Recorder = {
    home: { paths: layout(store), flush: true, now: () => new Date(), warn: listener.onWarning },
    userHome,
    attempt: (work) => work().catch((error) => void listener.onFailure(error)),
  };
  const options = { env, cwd: event.project, onWarning: listener.onWarning };

  await recorder.attempt(async () => announce(recorder.home, agent, event));

  const undoIfAsked = async (prompt: string) => {
    const words = undoArguments(prompt);
    if (words)
      await recorder.attempt(async () =>
        listener.onUndo?.({ session: event.root, folder: event.project, words }),
      );
  };

  switch (event.moment) {
    case "before": {
      const text = event.call?.command;
      const command = text && (await ledgerGist(recorder, event, env, "command", text));
      return event.call && beginCall(recorder, event, event.call, command);
    }
    case "after":
      return event.call && finishCall(recorder, event, event.call);
    case "dropped":
      return event.call && settle(recorder, event, isCall(event, event.call.id));
    case "command":
      return undoIfAsked(event.prompt);
    case "prompt": {
      await settle(
        recorder,
        event,
        ({ sessions, callId }) => sessions[0] === event.root && callId !== UNENDED_CALL,
      );
      await undoIfAsked(event.prompt);
      const { countTurns } = await import("./transcript.js");
      const count = (await recorder.attempt(() => countTurns(recorder.home, event, options))) ?? {
        turns: 0,
        current: false,
      };
      return beginTurn(
        recorder,
        event,
        await ledgerGist(recorder, event, env, "prompt", event.prompt),
        count,
      );
    }
    case "turn-end":
    case "session-end": {
      // A subagent in the background works on after the turn that started it.
      const place = event.moment === "turn-end" ? -1 : 0;
      await settle(recorder, event, ({ sessions }) => sessions.at(place) === event.session);
      // A session that ends before its first prompt has written no file, and some subagents never do.
      const mayBeUnwritten = event.moment === "session-end" || event.session !== event.root;
      if (!event.transcript || (mayBeUnwritten && !existsSync(event.transcript))) return;
      const { importTranscript } = await import("./transcript.js");
      return importTranscript(event.transcript, options);
    }
  }
}
