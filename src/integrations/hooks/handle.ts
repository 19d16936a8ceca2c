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
import { type HookEvent, readPayload } from "./payload.js";
import { isCall } from "./recall.js";
import { beginCall, beginTurn, finishCall, type Recorder, settle } from "./record.js";

export interface Listener {
  onWarning(warning: Warning): void;
  /** Hears of a part of the work that failed, while the rest went on. */
  onFailure(error: unknown): void;
}

/** Tells other processes that the session is at work, or no longer is. */
function announce(home: Home, agent: Agent, event: HookEvent): void {
  const { session, project, transcript } = event;
  if (event.moment === "turn-end" || event.moment === "session-end") {
    endLease(home, session);
    sweepCards(home);
    return;
  }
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

  switch (event.moment) {
    case "before":
      return event.call && beginCall(recorder, event, event.call);
    case "after":
      return event.call && finishCall(recorder, event, event.call);
    case "dropped":
      return event.call && settle(recorder, isCall(event, event.call.id));
    case "prompt": {
      await settle(recorder, ({ sessions }) => sessions[0] === event.root);
      const { promptGist } = await import("./prompt.js");
      return beginTurn(recorder, event, await promptGist(event.prompt, options, recorder.attempt));
    }
    case "turn-end":
    case "session-end": {
      // A subagent in the background works on after the turn that started it.
      const place = event.moment === "turn-end" ? -1 : 0;
      await settle(recorder, ({ sessions }) => sessions.at(place) === event.session);
      // A session that ends before its first prompt has written no file.
      if (!event.transcript || (event.moment === "session-end" && !existsSync(event.transcript))) return;
      const { importTranscript } = await import("./transcript.js");
      return importTranscript(event.transcript, options);
    }
  }
}
