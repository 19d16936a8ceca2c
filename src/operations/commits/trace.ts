/** Finds the author of every line that some commits added. */
import type { StoreContext } from "../../catalog/store-context.js";
import type { Repository } from "../../workspaces/repository.js";
import { findAuthors, type LineAuthor } from "../review/authorship.js";
import { type AddedLines, addedLines, type GitCommit, readObjects } from "./git-history.js";

export interface TracedFile extends AddedLines {
  /** The author of each of `lines`, if the store knows one. */
  authors: (LineAuthor | undefined)[];
}

export interface TracedCommit extends GitCommit {
  files: TracedFile[];
}

/** The number of commits whose files are in memory at a time. */
const COMMITS_AT_ONCE = 250;

export async function traceCommits(
  context: StoreContext,
  repository: Repository,
  commits: GitCommit[],
): Promise<TracedCommit[]> {
  const traced: TracedCommit[] = [];
  for (let at = 0; at < commits.length; at += COMMITS_AT_ONCE) {
    const batch = commits.slice(at, at + COMMITS_AT_ONCE);
    const added = addedLines(repository.top, batch);
    const files = batch.flatMap(({ sha, time }) => {
      // Git rounds a commit's time down to the second, so an edit later in that second may be in the commit.
      const before = new Date(Date.parse(time) + 999).toISOString();
      return (added.get(sha) ?? []).map((file) => ({ file, before }));
    });
    const contents = readObjects(
      repository.top,
      files.map(({ file }) => file.blob),
    );
    const queries = files.map(({ file: { path, lines }, before }, index) => ({
      path,
      bytes: contents[index] ?? Buffer.alloc(0),
      lines,
      before,
    }));
    const authors = (await findAuthors(context, repository, queries)).values();
    for (const commit of batch) {
      const own = (added.get(commit.sha) ?? []).map((file) => ({
        ...file,
        authors: authors.next().value ?? [],
      }));
      traced.push({ ...commit, files: own });
    }
  }
  return traced;
}
