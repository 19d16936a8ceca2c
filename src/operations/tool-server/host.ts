/** Store access for the MCP server's tools. No session stays locked between calls. */

import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { StoreContext } from "../../catalog/store-context.js";
import type { Matches } from "../../catalog/text/find-text.js";
import type { ToolHost, ToolRequest } from "../../context/tools/types.js";
import { TurnlogError, toTurnlogError } from "../../model/errors.js";
import { parseTime } from "../../model/options.js";
import { clip } from "../../model/text.js";
import { PAGE_CHARS } from "../../sessions/artifacts/read.js";
import { storedNotes } from "../../sessions/notes/log.js";
import { storedSource } from "../../sessions/record-source.js";
import { findTranscript } from "../../sessions/transcript.js";
import { agentFiles } from "../import/discover.js";
import { importHooked } from "../import/hooked.js";
import { search } from "../search.js";
import { type CallingSession, callerOf, type Incoming } from "./caller.js";
import { readSession, sessionNamed } from "./read-session.js";

const ECHOED_CHARS = 1000;

function pageOf(found: Matches): object[] {
  const sessions = found.sessions.map(({ id, name, title, source, workdir, updatedAt }) => ({
    session_id: id,
    title: clip(name ?? title ?? "", 200),
    source,
    workdir,
    updated_at: updatedAt,
    matches: found.hits.flatMap(({ sessionId, seq, role, snippet }) =>
      sessionId === id ? [{ seq, role, snippet }] : [],
    ),
  }));
  while (JSON.stringify(sessions).length > PAGE_CHARS) sessions.pop();
  return sessions;
}

/** The `search_sessions` tool. It returns snippets, from which `read_session` reads on. */
async function searchSessions(context: StoreContext, request: ToolRequest): Promise<object> {
  const { query, this_project, this_repo, session_id, since, until, limit = 10 } = request;
  context.catalog.beginOperation();
  if (session_id !== undefined) sessionNamed(context, session_id);
  const found = await search(context, query, {
    mask: true,
    allProjects: !this_project && !this_repo,
    repo: this_repo,
    session: session_id,
    source: request.source,
    model: request.model,
    branch: request.branch,
    role: request.role,
    limit,
    since: since === undefined ? undefined : parseTime("since", since, "start"),
    until: until === undefined ? undefined : parseTime("until", until, "end"),
  });
  const partial = found.total === 0 && found.partial && { partial: pageOf(found.partial) };
  // A long query is not repeated: it would cost the model as many tokens again.
  return {
    ...(query.length <= ECHOED_CHARS && { query }),
    sessions: pageOf(found),
    total: found.total,
    ...partial,
  };
}

/**
 * Returns a function that imports the calling session's latest messages from its agent's transcript. The
 * model calls tools mid-turn, and hooks do not import after each message. If the transcript has to be
 * searched for, its path is cached.
 */
function importerOfCallers(context: StoreContext): (caller: CallingSession) => Promise<void> {
  const { home, env, places } = context;
  const found = new Map<string, string | undefined>();

  function fileOf({ session, transcript, native }: CallingSession): string | undefined {
    if (transcript || !native) return transcript;
    if (!existsSync(found.get(session) ?? "")) {
      const history = agentFiles(env, places.userHome).find(({ agent }) => agent.id === native.agent);
      const isIt = (path: string) => `-${basename(path)}`.endsWith(`-${native.id}.jsonl`);
      found.set(session, history?.files.find(isIt));
    }
    return found.get(session);
  }

  return async (caller) => {
    const path = fileOf(caller);
    try {
      if (path && existsSync(path)) await importHooked(context, path);
    } catch (thrown) {
      const error = toTurnlogError(thrown);
      if (!(error instanceof TurnlogError) || !findTranscript(home, caller.session)) throw error;
      home.warn({ code: "skipped", message: `Answering from what was imported before. ${error.message}` });
    }
    if (findTranscript(home, caller.session)) return;
    throw new TurnlogError(
      "not_found",
      `Session ${caller.native?.id ?? caller.session} is not in ${home.paths.root}: it was deleted, or its agent has saved no transcript where turnlog looks. ` +
        "Ask the user to check that the server gets the same TURNLOG_HOME and CODEX_HOME as the agent.",
    );
  };
}

/** Returns a factory for each call's `ToolHost`. If `fixed` is given, every call uses that session. */
export function serverHosts(
  context: StoreContext,
  fixed: string | undefined,
): (incoming: Incoming) => ToolHost {
  const { home } = context;
  const catchUp = importerOfCallers(context);

  async function sessionOf(incoming: Incoming): Promise<string> {
    const caller = callerOf(context, incoming);
    await catchUp(caller);
    return caller.session;
  }

  return (incoming) => ({
    async inSession(work) {
      context.catalog.beginOperation();
      const id = fixed ?? (await sessionOf(incoming));
      return work({ sessionId: id, source: storedSource(home, id), notes: storedNotes(home, id) });
    },
    acrossSessions: {
      search_sessions: (request) => searchSessions(context, request),
      read_session: (request) => readSession(context, request),
    },
  });
}
