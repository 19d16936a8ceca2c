import { existsSync, statSync } from "node:fs";
import { explaining, TurnlogError } from "../../model/errors.js";
import { loadFold } from "../../sessions/fold.js";
import { findTranscript } from "../../sessions/transcript.js";
import type { Home } from "../../storage/home.js";
import type { StoreOptions } from "../../store/context.js";
import { importPath } from "../../store/importing.js";
import { openStore, type Store } from "../../store/store.js";
import type { Caller } from "./payload.js";
import type { TurnCount } from "./recall.js";

/** The agent is waiting, so indexing is left to the next search. Only a person brings back what a person deleted. */
export async function bringUpToDate({ context }: Store, path: string): Promise<void> {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new TurnlogError("bad_input", `${path} is a folder, where the payload should name a transcript.`);
  const { failed } = await explaining(() => importPath(context, path, { index: false }, { revive: false }));
  for (const { message } of failed) context.home.warn({ code: "skipped", message });
}

export async function importTranscript(path: string, options: StoreOptions): Promise<void> {
  const store = await openStore(options);
  try {
    await bringUpToDate(store, path);
  } finally {
    await store.close();
  }
}

/** Agents announce a prompt before they write it down, so this counts the turns before it. */
export async function countTurns(home: Home, caller: Caller, options: StoreOptions): Promise<TurnCount> {
  const { root, transcript, sharedTranscript } = caller;
  const imported = transcript !== undefined && !sharedTranscript && existsSync(transcript);
  if (imported) await importTranscript(transcript, options);
  const file = findTranscript(home, root);
  return { turns: file ? loadFold(home, file).state.turns : 0, current: imported && file !== undefined };
}
