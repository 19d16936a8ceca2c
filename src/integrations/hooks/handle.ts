/** One call of `--hook`. A tool's events need only the ledger; settings and the index load for the others. */
import { existsSync } from "node:fs";
import { places } from "../../config/places.js";
import type { Env } from "../../config/settings.js";
import type { Warning } from "../../model/errors.js";
import { endLease, renewLease } from "../../sessions/hooked.js";
import { layout } from "../../storage/layout.js";
import type { Agent } from "./contracts.js";
import { readPayload } from "./payload.js";
import { isCall } from "./recall.js";
import { beginCall, beginTurn, finishCall, type Recorder, settle } from "./record.js";

export interface Listener {
  onWarning(warning: Warning): void;
  /** Hears of a part of the work that failed, while the rest went on. */
  onFailure(error: unknown): void;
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

  await recorder.attempt(async () => {
    if (event.moment === "turn-end" || event.moment === "session-end") endLease(recorder.home, event.session);
    else renewLease(recorder.home, event.session);
  });

  switch (event.moment) {
    case "before":
      return beginCall(recorder, event, event.call);
    case "after":
      return finishCall(recorder, event, event.call);
    case "dropped":
      return settle(recorder, isCall(event, event.call.id));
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
      return importTranscript(event.transcript, event.root, options);
    }
  }
}
