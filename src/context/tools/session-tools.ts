/** A model's tools for a session that this process writes. */
import type { Settings } from "../../config/settings.js";
import type { Warning } from "../../model/errors.js";
import type { Summary } from "../../model/summary.js";
import type { NoteLog } from "../../sessions/notes/log.js";
import type { Home } from "../../storage/home.js";
import { partsOf } from "../entry.js";
import type { Window } from "../window/window.js";
import type { WindowWriter } from "../window-writer.js";
import { decidePolicy, type ToolOptions } from "./policy.js";
import { type Toolset, toolset } from "./toolset.js";

interface OpenSession {
  id: string;
  summary(): Summary;
  withWindow<T>(work: (writer: WindowWriter) => T | Promise<T>): Promise<T>;
}

/** Each session's note log, cached because all toolsets of an ephemeral session must share its notes. */
const logs = new WeakMap<OpenSession, NoteLog>();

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

async function notesOf(session: OpenSession, home: Home): Promise<NoteLog> {
  const { notesInMemory, storedNotes } = await import("../../sessions/notes/log.js");
  const log =
    logs.get(session) ??
    (session.summary().transcript ? storedNotes(home, session.id) : notesInMemory(home.now));
  logs.set(session, log);
  return log;
}

export function sessionTools(
  session: OpenSession,
  home: Home,
  settings: Settings,
  options: ToolOptions,
): Toolset {
  return toolset(decidePolicy({ ...settings, mcp: { searchSessions: false } }, options), {
    // Run in the session's queue, so that a tool call sees every append that was made before it.
    inSession: (work) =>
      session.withWindow(async ({ source }) =>
        work({ sessionId: session.id, source, notes: await notesOf(session, home) }),
      ),
  });
}
