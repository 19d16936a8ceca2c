/**
 * Ties a reversal to its preview. A dry run returns a digest of what it would do, and the real run compares
 * that digest with its own while it holds the ledger's lock.
 *
 * The digest covers the number of the ledger's previous reversal. So it is valid for one reversal only, even
 * if a redo puts the same files back, and a reversal's record is enough to recognise a repeated request.
 */
import { sha256 } from "../../model/ids.js";
import type { Checkpoint, FileState, Operation } from "../entries.js";
import type { CheckpointHistory } from "../history.js";

type Effect = Pick<Operation, "action" | "targets" | "foreign" | "files">;

/** Leaves out inodes and link counts, which a preview does not show. */
const shownState = (state: FileState) =>
  state.kind === "file" ? [state.blob, state.mode] : state.kind === "link" ? [state.target] : state.kind;

function digestOf(
  { action, targets, foreign = [], files }: Effect,
  previous: Checkpoint | undefined,
): string {
  const changes = files.map(({ path, before, after }) => [path, shownState(before), shownState(after)]);
  const others = foreign.map(({ checkout, id }) => [checkout, id]);
  return sha256(JSON.stringify([previous?.id ?? 0, action, targets, others, changes])).slice(0, 16);
}

/** Returns this checkout's reversals, newest first. */
const reversalsIn = ({ checkpoints, origins }: CheckpointHistory) =>
  checkpoints.filter(({ id, action }) => action !== "write" && !origins.has(id));

/** Returns the digest of a reversal that would be the ledger's next. */
export const previewOf = (history: CheckpointHistory, effect: Effect): string =>
  digestOf(effect, reversalsIn(history)[0]);

/** Finds the reversal that carried out a preview, if it is still in effect. */
export function reversalOfPreview(history: CheckpointHistory, preview: string): Checkpoint | undefined {
  const found = reversalsIn(history).find((each, index, all) => digestOf(each, all[index + 1]) === preview);
  return found && history.stands(found) ? found : undefined;
}
