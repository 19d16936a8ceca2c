/** The one tool that looks beyond its session. It gives snippets, and no way to read on. */
import { PAGE_CHARS } from "../artifacts/read.js";
import type { Matches } from "../catalog/find-text.js";
import { TurnlogError } from "../model/errors.js";
import { clip } from "../model/text.js";
import { parseRange } from "../model/when.js";
import type { ToolHost, ToolRequest } from "./types.js";

function pageOf(found: Matches): object[] {
  const sessions = found.sessions.map(({ id, name, title, source, workdir, updatedAt }) => ({
    session_id: id,
    title: clip(name ?? title ?? "", 200),
    source,
    workdir,
    updated_at: updatedAt,
    matches: found.hits.flatMap(({ sessionId, role, snippet }) =>
      sessionId === id ? [{ role, snippet }] : [],
    ),
  }));
  while (JSON.stringify(sessions).length > PAGE_CHARS) sessions.pop();
  return sessions;
}

export async function searchSessions(host: ToolHost, request: ToolRequest): Promise<object> {
  const { query, this_project, this_repo, source, model, branch, role, session_id, limit = 10 } = request;
  if (!host.search) throw new TurnlogError("not_found", "Only turnlog --mcp searches across sessions.");
  const found = await host.search(query, {
    allProjects: !this_project && !this_repo,
    repo: this_repo,
    session: session_id,
    source,
    model,
    branch,
    role,
    limit,
    ...parseRange(request),
  });
  const partial = found.total === 0 && found.partial && { partial: pageOf(found.partial) };
  return { query, sessions: pageOf(found), total: found.total, ...partial };
}
