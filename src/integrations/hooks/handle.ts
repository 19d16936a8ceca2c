/** One call of `--hook`. */

import { undoArguments } from "../../agents/hook-contract.js";
import { type HookedAgent, loadHooks } from "../../agents/registry.js";
import type { Env } from "../../config/settings.js";
import { type HookListener, recordHookEvent } from "../../operations/hook.js";
import { readPayload } from "./payload.js";

export interface UndoRequest {
  session: string;
  folder: string;
  words: string[];
}

export interface Listener extends HookListener {
  /** The person typed the undo command, with these words after it. Missing if the agent would not hear a reply. */
  onUndo?(request: UndoRequest): Promise<void>;
  /** The session has ended, and is in the store. For an agent that never says so, each turn's end counts. */
  onEnd?(): Promise<void>;
}

export async function handleHook(
  agent: HookedAgent,
  payload: string,
  env: Env,
  listener: Listener,
): Promise<void> {
  const contract = await loadHooks(agent);
  const event = readPayload(agent, contract, payload, env);
  if (!event) return;
  // Before the prompt is recorded, so that the newest turn is still the one that is meant.
  const words = "prompt" in event && undoArguments(event.prompt);
  if (words)
    await listener.onUndo?.({ session: event.root, folder: event.project, words }).catch(listener.onFailure);
  // A session that could not be recorded must not hold back the backup of the others.
  await recordHookEvent(agent, event, env, listener).catch(listener.onFailure);
  const end = Object.values(contract.events).includes("session-end") ? "session-end" : "turn-end";
  if (event.moment === end && event.session === event.root) await listener.onEnd?.();
}
