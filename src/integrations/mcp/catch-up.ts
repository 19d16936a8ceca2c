/** Hooks import a session when its turn ends, and a model asks in the middle of one. So each call imports first. */
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { explained, TurnlogError } from "../../model/errors.js";
import { findTranscript } from "../../sessions/transcript.js";
import type { Store } from "../../store/store.js";
import { agentFiles } from "../../sync/histories.js";
import { bringUpToDate } from "../hooks/transcript.js";
import type { Caller } from "./caller.js";

/** Gives the function that does it, which remembers where it found each session's file. */
export function catchingUp(store: Store): (caller: Caller) => Promise<void> {
  const { home, env, places } = store.context;
  const found = new Map<string, string | undefined>();

  function fileOf({ session, transcript, native }: Caller): string | undefined {
    if (transcript || !native) return transcript;
    if (!existsSync(found.get(session) ?? "")) {
      const history = agentFiles(env, places.userHome).find(
        ({ importer }) => importer.source === native.agent,
      );
      const isIt = (path: string) => `-${basename(path)}`.endsWith(`-${native.id}.jsonl`);
      found.set(session, history?.files.find(isIt));
    }
    return found.get(session);
  }

  return async (caller) => {
    const path = fileOf(caller);
    try {
      if (path && existsSync(path)) await bringUpToDate(store, path);
    } catch (thrown) {
      const error = explained(thrown);
      if (!(error instanceof TurnlogError) || !findTranscript(home, caller.session)) throw error;
      home.warn({ code: "skipped", message: `Answering from what was imported before. ${error.message}` });
    }
    if (findTranscript(home, caller.session)) return;
    throw new TurnlogError(
      "not_found",
      `Session ${caller.native?.id ?? caller.session} is not in ${store.home}: it was deleted, or its agent has saved no transcript where turnlog looks. ` +
        "Ask the user to check that the server gets the same TURNLOG_HOME and CODEX_HOME as the agent.",
    );
  };
}
