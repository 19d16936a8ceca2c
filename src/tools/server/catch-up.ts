/** Hooks import a session when its turn ends, and a model asks in the middle of one. So each call imports first. */

import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { StoreContext } from "../../catalog/store-context.js";
import { agentFiles } from "../../import/discover.js";
import { importHooked } from "../../import/hooked.js";
import { explained, TurnlogError } from "../../model/errors.js";
import { findTranscript } from "../../sessions/transcript.js";
import type { CallingSession } from "./caller.js";

/** Gives the function that does it, which remembers where it found each session's file. */
export function importerOfCallers(context: StoreContext): (caller: CallingSession) => Promise<void> {
  const { home, env, places } = context;
  const found = new Map<string, string | undefined>();

  function fileOf({ session, transcript, native }: CallingSession): string | undefined {
    if (transcript || !native) return transcript;
    if (!existsSync(found.get(session) ?? "")) {
      const history = agentFiles(env, places.userHome).find(({ agent }) => agent.id === native.agent);
      const isIt = (path: string) => `-${basename(path)}`.endsWith(`-${native.id}.jsonl`);
      found.set(session, history?.files.find(isIt));
    }
    return found.get(session);
  }

  return async (caller) => {
    const path = fileOf(caller);
    try {
      if (path && existsSync(path)) await importHooked(context, path);
    } catch (thrown) {
      const error = explained(thrown);
      if (!(error instanceof TurnlogError) || !findTranscript(home, caller.session)) throw error;
      home.warn({ code: "skipped", message: `Answering from what was imported before. ${error.message}` });
    }
    if (findTranscript(home, caller.session)) return;
    throw new TurnlogError(
      "not_found",
      `Session ${caller.native?.id ?? caller.session} is not in ${home.paths.root}: it was deleted, or its agent has saved no transcript where turnlog looks. ` +
        "Ask the user to check that the server gets the same TURNLOG_HOME and CODEX_HOME as the agent.",
    );
  };
}
