/** One call of `--hook`. */

import type { HookedAgent } from "../../agents/registry.js";
import { loadHooks } from "../../agents/registry.js";
import { undoArguments } from "../../agents/undo-command.js";
import type { HookListener } from "../../api/hook-events.js";
import { recordHookEvent } from "../../api/hook-events.js";
import type { Env } from "../../config/settings.js";
import { readPayload } from "./payload.js";

export interface UndoRequest {
  session: string;
  folder: string;
  words: string[];
}

export interface Listener extends HookListener {
  /** The person typed the undo command, with these words after it. Missing if the agent would not hear a reply. */
  onUndo?(request: UndoRequest): Promise<void>;
}

export async function handleHook(
  agent: HookedAgent,
  payload: string,
  env: Env,
  listener: Listener,
): Promise<void> {
  const event = readPayload(agent, await loadHooks(agent), payload, env);
  if (!event) return;
  // Before the prompt is recorded, so that the newest turn is still the one that is meant.
  const words = "prompt" in event && undoArguments(event.prompt);
  if (words)
    await listener.onUndo?.({ session: event.root, folder: event.project, words }).catch(listener.onFailure);
  await recordHookEvent(agent, event, env, listener);
}
