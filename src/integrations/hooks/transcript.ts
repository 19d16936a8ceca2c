import { statSync } from "node:fs";
import { TurnlogError } from "../../model/errors.js";
import { findTranscript } from "../../sessions/transcript.js";
import type { Home } from "../../storage/home.js";
import { storeRecords } from "../../storage/store-log.js";
import type { StoreOptions } from "../../store/context.js";
import { openStore, type Store } from "../../store/store.js";

const wasDeleted = (home: Home, id: string): boolean =>
  !findTranscript(home, id) &&
  [...storeRecords(home)].some((fact) => fact.type === "deleted" && fact.id === id);

/** The agent is waiting, so indexing is left to the next search. */
export async function bringUpToDate(store: Store, path: string, session: string): Promise<void> {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new TurnlogError("bad_input", `${path} is a folder, where the payload should name a transcript.`);
  const { home } = store.context;
  // Only a person brings back what a person deleted.
  if (wasDeleted(home, session)) return;
  const { failed } = await store.import(path, { index: false });
  for (const { message } of failed) home.warn({ code: "skipped", message });
}

export async function importTranscript(path: string, session: string, options: StoreOptions): Promise<void> {
  const store = await openStore(options);
  try {
    await bringUpToDate(store, path, session);
  } finally {
    await store.close();
  }
}
