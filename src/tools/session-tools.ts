/** A model's tools for a session that this process writes. */

import type { Settings } from "../config/settings.js";
import type { Summary } from "../model/summary.js";
import type { NoteLog } from "../notes/log.js";
import type { WindowWriter } from "../projection/window-writer.js";
import type { Home } from "../storage/home.js";
import { decide, type ToolOptions } from "./policy.js";
import { type Toolset, toolset } from "./toolset.js";

/** What the tools need of an open session. */
interface OpenSession {
  id: string;
  summary(): Summary;
  withWindow<T>(work: (writer: WindowWriter) => T | Promise<T>): Promise<T>;
}

/** Every toolset of an ephemeral session must see the same notes. */
const logs = new WeakMap<OpenSession, NoteLog>();

async function notesOf(session: OpenSession, home: Home): Promise<NoteLog> {
  const { notesInMemory, storedNotes } = await import("../notes/log.js");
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
  return toolset(decide({ ...settings, mcp: { searchSessions: false } }, options), {
    // It joins the session's queue, so that a call sees every append that was made before it.
    inSession: (work) =>
      session.withWindow(async ({ source }) =>
        work({ sessionId: session.id, source, notes: await notesOf(session, home) }),
      ),
  });
}
