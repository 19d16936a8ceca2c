/** Events for tracers and metrics, published on `node:diagnostics_channel`. None contains message text. */
import { channel } from "node:diagnostics_channel";
import type { Usage } from "../model/usage.js";

interface OfSession {
  sessionId: string;
  scope: string | null;
  /** The record's sequence number. For an append, that of the last record. */
  seq: number;
}

/** The message of each channel, by the channel's name. */
export interface DiagnosticsEvents {
  /** Sent once the records are durable. `durationMs` counts from the call, so it includes any wait. */
  "turnlog:append": OfSession & {
    records: number;
    usage: (Omit<Usage, "costUsd"> & { model?: string })[];
    durationMs: number;
  };
  /** The context window moved, or the fixed part of requests changed, so the prompt cache will miss. */
  "turnlog:step": OfSession & { cause: string };
  "turnlog:compaction": OfSession & { tokensBefore: number; tokensAfter: number };
  /** Changes to files were recorded. `sessions` begins with the root session. */
  "turnlog:checkpoint": { workspace: string; id: number; action: string; sessions: string[]; files: number };
}

/** Returns a function that publishes on the channel, and builds the event only if there are subscribers. */
export function publisher<Name extends keyof DiagnosticsEvents>(name: Name) {
  const target = channel(name);
  return (event: () => DiagnosticsEvents[Name]): void => {
    if (target.hasSubscribers) target.publish(event());
  };
}
