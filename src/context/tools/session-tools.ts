/** A model's tools for a session that this process writes. */

import type { Settings } from "../../config/settings.js";
import type { Warning } from "../../model/errors.js";
import type { OpenTranscript } from "../../sessions/open-transcript.js";
import { partsOf } from "../entry.js";
import type { Window } from "../window/window.js";
import type { WindowWriter } from "../window-writer.js";
import { decidePolicy, type ToolOptions } from "./policy.js";
import { type Toolset, toolset } from "./toolset.js";

interface OpenSession {
  id: string;
  withWindow<T>(work: (writer: WindowWriter) => T | Promise<T>): Promise<T>;
}

/** Returns a warning if excerpts point the model to `read_artifact`, but the recorded tools lack it. */
export function missingToolWarning({ entries, step }: Window): Warning | undefined {
  const hasEnvelope = entries.some((entry) => partsOf(entry, "tool_result").some(({ artifact }) => artifact));
  if (!hasEnvelope || JSON.stringify(step.setup.tools ?? []).includes('read_artifact"')) return undefined;
  return {
    code: "config",
    message:
      "Long tool output goes to the model as an excerpt that points to read_artifact, which it has not been given. " +
      "Give it session.tools() or an adapter's recall(), or send output whole with settings: { artifacts: { chars: 0 } }.",
  };
}

export function sessionTools(
  session: OpenSession,
  transcript: OpenTranscript,
  settings: Settings,
  options: ToolOptions,
): Toolset {
  return toolset(decidePolicy({ ...settings, mcp: { searchSessions: false } }, options), {
    // Run in the session's queue, so that a tool call sees every append that was made before it.
    inSession: (work) =>
      session.withWindow(async ({ source }) =>
        work({ sessionId: session.id, source, notes: await transcript.notes() }),
      ),
  });
}
