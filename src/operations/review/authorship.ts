/** Finds the agent that wrote each line of a file's version, from the line's content. */
import type { StoreContext } from "../../catalog/store-context.js";
import type { FileState } from "../../files/entries.js";
import { turnNumber } from "../../model/turns.js";
import { readBlob } from "../../storage/blobs.js";
import type { Repository } from "../../workspaces/repository.js";
import { locateRecords } from "./ledger-search.js";
import { hasWords, Text } from "./text.js";

/** One version of a file, whose lines' authors are wanted. */
export interface AuthorQuery {
  /** From the repository's top folder, with `/` separators. */
  path: string;
  bytes: Buffer;
  /** The line numbers wanted, from 1. */
  lines: number[];
  /** An ISO time. Evidence later than this does not count. */
  before?: string;
}

export interface LineAuthor {
  /** The session that made the edit, which may be a subagent's. Null for a checkpoint outside any session. */
  sessionId: string | null;
  rootSessionId: string | null;
  /** The turn's id, as `turnId` writes it. */
  turn: string | null;
  turnNumber: number | null;
  prompt: string | null;
  time: string;
  /** The checkpoint's number in its own checkout. Null if the evidence is a transcript's edit call. */
  checkpoint: number | null;
  /** False if the evidence is a transcript's edit call. */
  exact: boolean;
}

/** Returns, for each query, the author of each of its `lines`. Lines of one edit share one object. */
export async function findAuthors(
  { home }: StoreContext,
  repository: Repository,
  queries: AuthorQuery[],
): Promise<(LineAuthor | undefined)[][]> {
  const linesOf = (state: FileState) =>
    state.kind === "file" ? new Text(readBlob(home, state.blob)).lines() : [];
  const byPath = new Map<string, Map<string, LineAuthor>>();
  const gather = (path: string) => {
    const authors = new Map<string, LineAuthor>();
    for (const { id, prefix } of repository.ledgers().filter(({ prefix }) => path.startsWith(prefix))) {
      const own = path.slice(prefix.length);
      for (const { record } of locateRecords({ home, id }, own)) {
        if (record.type !== "checkpoint" || record.action !== "write") continue;
        const change = record.files.find((each) => each.path === own);
        if (!change) continue;
        const old = new Set(linesOf(change.before));
        const author = {
          sessionId: record.sessions.at(-1) ?? null,
          rootSessionId: record.sessions[0] ?? null,
          turn: record.turn ?? null,
          turnNumber: turnNumber(record.turn),
          prompt: record.prompt ?? null,
          time: record.time,
          checkpoint: record.id,
          exact: true,
        };
        for (const line of linesOf(change.after))
          if (hasWords(line) && !old.has(line) && !authors.has(line)) authors.set(line, author);
      }
    }
    byPath.set(path, authors);
    return authors;
  };
  return queries.map(({ path, bytes, lines, before }) => {
    const authors = byPath.get(path) ?? gather(path);
    const texts = new Text(bytes).lines();
    return lines.map((line) => {
      const author = authors.get(texts[line - 1] ?? "");
      return author && (before === undefined || author.time <= before) ? author : undefined;
    });
  });
}
