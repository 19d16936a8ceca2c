/** Detects renames, which a checkpoint records as one deleted path and one created path. */
import type { Change, Checkpoint, FileState } from "./entries.js";
import { hasWords } from "./line-diff.js";

/** Comparing every new file with every deleted one would take too long after a large move. */
const MOST_COMPARED = 20;

export const blobOf = (state: FileState): string | undefined =>
  state.kind === "file" ? state.blob : undefined;

const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** Finds the change to a file's former path: one with the same bytes, or half the shorter file's lines. */
export function renamedFrom(
  { files }: Pick<Checkpoint, "files">,
  change: Change,
  linesOf: (state: FileState) => string[],
): Change | undefined {
  const blob = blobOf(change.after);
  if (blob === undefined || files.length === 1) return undefined;
  const others = files.filter(({ path, before }) => path !== change.path && before.kind === "file");
  const sameName = others.filter(({ path }) => nameOf(path) === nameOf(change.path));
  const same = [...sameName, ...others].find(({ before }) => blobOf(before) === blob);
  if (same) return same;

  const gone = [...new Set([...sameName, ...others])].filter(({ after }) => after.kind === "absent");
  if (gone.length === 0) return undefined;
  const wordy = (state: FileState) => new Set(linesOf(state).filter(hasWords));
  const lines = wordy(change.after);
  const sharedWith = (state: FileState) => {
    const old = wordy(state);
    const shared = [...old].filter((line) => lines.has(line)).length;
    return 2 * shared >= Math.min(old.size, lines.size) ? shared : 0;
  };
  // If the path already existed, its own old content wins unless a deleted file matches better.
  let best: { source?: Change; shared: number } = { shared: sharedWith(change.before) };
  for (const source of gone.slice(0, MOST_COMPARED)) {
    const shared = sharedWith(source.before);
    if (shared > best.shared) best = { source, shared };
  }
  return best.source;
}
