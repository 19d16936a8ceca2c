/** Adds a commit's authoring sessions to a search for its id, which their text may never mention. */

import { isAbsolute } from "node:path";
import { choose } from "../../catalog/choose.js";
import { onlyIds } from "../../catalog/conditions.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { allWorkdirs, summariesOf } from "../../catalog/summaries.js";
import { type Found, findText, type Hit } from "../../catalog/text/find-text.js";
import type { Search } from "../../catalog/text/hits.js";
import { expectedError } from "../../model/errors.js";
import type { MaskOptions } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { ifReadable } from "../../storage/files.js";
import { askGit, gitFolders } from "../../workspaces/git.js";
import { worktreeAround } from "../../workspaces/root.js";
import { type Commit, commits } from "./commits.js";

/** Looks for the commit in the current repository, then in each one that a session has worked in. */
async function findCommit(
  context: StoreContext,
  start: string,
  { mask }: MaskOptions,
): Promise<Commit | undefined> {
  const asked = new Set<string>();
  for (const folder of [context.cwd, ...context.catalog.read(allWorkdirs)].filter((each) =>
    isAbsolute(each),
  )) {
    const root = worktreeAround(folder, context.places.userHome);
    const shared = ifReadable(() => gitFolders(root))?.shared;
    if (shared === undefined || asked.has(shared)) continue;
    asked.add(shared);
    const sha = askGit(root, ["rev-parse", "--verify", "--quiet", `${start}^{commit}`]);
    // A branch or a tag may have a name that looks like a commit's id.
    if (!sha?.startsWith(start)) continue;
    try {
      return (await commits(context, root, sha, { mask })).commits[0];
    } catch (error) {
      // A shallow or partial clone may fail. Another clone may answer, and the text search still stands.
      context.home.warn({ code: "skipped", message: expectedError(error).message });
    }
  }
  return undefined;
}

export async function withCommitSessions(
  context: StoreContext,
  search: Search,
  found: Found,
  options: MaskOptions,
): Promise<Found> {
  const { catalog, storage } = context;
  const commit = await findCommit(context, search.text.trim().toLowerCase(), options);
  if (!commit) return found;
  const among = commit.sessions.map(({ id }) => id);
  const allowed = new Set(catalog.read((db) => choose(db, search.filter, { among })));
  const writers = commit.sessions.filter(({ id }) => allowed.has(id));
  if (writers.length === 0) return found;

  const short = commit.sha.slice(0, 12);
  const commitHits = writers.map(
    ({ id, lines, prompts }): Hit => ({
      sessionId: id,
      seq: prompts[0]?.seq ?? 1,
      role: "commit",
      snippet: `${short} ${commit.subject} (wrote ${lines} of ${plural(commit.added, "line")})`,
      highlights: [[0, short.length]],
    }),
  );
  const inText = found.mode === "fuzzy" ? { hits: [], sessions: [], total: 0 } : found;
  const inBoth = await findText(await storage.textSearch(), {
    ...search,
    filter: onlyIds(search.filter, [...allowed]),
    limit: 0,
  });
  const bestFirst = [...new Set([...writers, ...inText.sessions].map(({ id }) => id))];
  const { sort, filter, limit } = search;
  const ids = (sort ? catalog.read((db) => choose(db, filter, { sort, among: bestFirst })) : bestFirst).slice(
    0,
    limit,
  );
  const hits = [...commitHits, ...inText.hits];
  return {
    hits: ids.flatMap((id) => hits.filter(({ sessionId }) => sessionId === id).slice(0, search.hits)),
    sessions: catalog.readChecked((db) => summariesOf(db, ids)),
    total: inText.total + writers.length - (inBoth.mode === "fuzzy" ? 0 : inBoth.total),
    mode: "words",
  };
}
