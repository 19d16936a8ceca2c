/** Records which lines of each commit agents wrote, as git-ai's notes, which quote no session's text. */
import type { StoreContext } from "../../catalog/store-context.js";
import { summariesOf } from "../../catalog/summaries.js";
import { TurnlogError } from "../../model/errors.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../../model/options.js";
import { askGit } from "../../workspaces/git.js";
import { Repository } from "../../workspaces/repository.js";
import {
  canBeNoted,
  formatNote,
  listNotes,
  NOTES_REF,
  type Note,
  type NotedAuthor,
  type NotedRange,
} from "./ai-notes.js";
import { git, listCommits } from "./git-history.js";
import { type TracedCommit, traceCommits } from "./trace.js";

/** The ids of the commits, newest first, by what became of each. */
export interface WrittenNotes {
  written: string[];
  /** These commits had a note already, which was left as it was. */
  kept: string[];
  /** These commits got no note, as no stored session is known to have written a line that one could list. */
  unattributed: string[];
}

function noteOf({ files }: TracedCommit, sessions: Map<string, NotedAuthor>): Note {
  const note: Note = new Map();
  for (const { path, lines, authors } of files.filter((file) => canBeNoted(file.path))) {
    const ranges: NotedRange[] = [];
    for (const [index, line] of lines.entries()) {
      const author = sessions.get(authors[index]?.rootSessionId ?? "");
      const last = ranges.at(-1);
      if (last && last.author === author && last.to === line - 1) last.to = line;
      else if (author) ranges.push({ from: line, to: line, author });
    }
    if (ranges.length > 0) note.set(path, ranges);
  }
  return note;
}

const notesTip = (top: string): string =>
  git(top, ["for-each-ref", "--format=%(objectname)", NOTES_REF]).toString().trim();

/** Adds all the notes as one commit on top of `tip`, which is empty if the repository has no notes yet. */
function addNotes(top: string, committer: string, tip: string, notes: Map<string, string>): void {
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}`;
  const lines = [`commit ${NOTES_REF}`, `committer ${committer}`, data("Notes added by turnlog\n")];
  if (tip) lines.push(`from ${tip}`);
  for (const [sha, text] of notes) lines.push(`N inline ${sha}`, data(text));
  try {
    git(top, ["fast-import", "--quiet", "--done"], `${lines.join("\n")}\ndone\n`);
  } catch (error) {
    if (notesTip(top) === tip) throw error;
    throw new TurnlogError(
      "conflict",
      `Another program changed ${NOTES_REF} during this command, so no note was written. Run it again.`,
    );
  }
}

export async function writeNotes(
  context: StoreContext,
  root: string,
  revisions: string | undefined,
  options: DryRunOption,
): Promise<WrittenNotes> {
  checkOptions("writeNotes", DRY_RUN_ONLY, options);
  const repository = Repository.of(context, root);
  const { top } = repository;
  const commits = listCommits(context.home, top, revisions);
  // The tip is read before the notes are listed. If another program adds a note after this, the new commit
  // will not descend from the ref, and git will refuse to move the ref. So no note is ever replaced.
  const tip = notesTip(top);
  const existing = listNotes(top);
  const traced = await traceCommits(
    context,
    repository,
    commits.filter(({ sha }) => !existing.has(sha)),
  );

  const authors = new Set(traced.flatMap(({ files }) => files.flatMap((file) => file.authors)));
  const ids = new Set([...authors].flatMap((author) => author?.rootSessionId ?? []));
  const sessions = new Map<string, NotedAuthor>();
  for (const { id, source, sourceId, model } of context.catalog.readChecked((db) =>
    summariesOf(db, [...ids]),
  ))
    sessions.set(id, { agent: source, sessionId: sourceId ?? id, model });
  const notes = new Map<string, string>();
  for (const commit of traced) {
    const note = noteOf(commit, sessions);
    if (note.size > 0) notes.set(commit.sha, formatNote(commit.sha, note));
  }

  if (notes.size > 0) {
    const committer = askGit(top, ["var", "GIT_COMMITTER_IDENT"], context.env);
    if (!committer)
      throw new TurnlogError(
        "bad_input",
        "Git needs your name to record notes. Set user.name and user.email with git config.",
      );
    if (!options.dryRun) addNotes(top, committer, tip, notes);
  }
  return {
    written: [...notes.keys()],
    kept: commits.map(({ sha }) => sha).filter((sha) => existing.has(sha)),
    unattributed: traced.map(({ sha }) => sha).filter((sha) => !notes.has(sha)),
  };
}
