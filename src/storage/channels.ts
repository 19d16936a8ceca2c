/** What turnlog tells tracers and metrics, on `node:diagnostics_channel`. No event holds a message's text. */
import { channel } from "node:diagnostics_channel";
import type { Usage } from "../model/usage.js";

interface OfSession {
  sessionId: string;
  scope: string | null;
  /** The record's; for an append, the last one's. */
  seq: number;
}

/** The message of each channel, by the channel's name. */
export interface DiagnosticsEvents {
  /** Once it is safe. `durationMs` is from the call, and so includes any wait. */
  "turnlog:append": OfSession & {
    records: number;
    usage: (Omit<Usage, "costUsd"> & { model?: string })[];
    durationMs: number;
  };
  /** The window moved, or what every request holds has changed. The next request misses the prompt cache. */
  "turnlog:step": OfSession & { cause: string };
  "turnlog:compaction": OfSession & { tokensBefore: number; tokensAfter: number };
  /** `sessions` begins with the root. */
  "turnlog:checkpoint": { workspace: string; id: number; action: string; sessions: string[]; files: number };
}

/** Gives the function that publishes on a channel. An event is made only if someone listens. */
export function publisher<Name extends keyof DiagnosticsEvents>(name: Name) {
  const target = channel(name);
  return (event: () => DiagnosticsEvents[Name]): void => {
    if (target.hasSubscribers) target.publish(event());
  };
}
