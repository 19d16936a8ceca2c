/**
 * Which checkpoints stand, and which a command takes back. Nothing is ever marked: a checkpoint stands
 * unless one that stands takes it back.
 *
 *     1 write   2 undo of 1   3 redo of 2        3 stands, so 2 does not, so 1 does.
 */
import { TurnlogError } from "../model/errors.js";
import type { Action, Checkpoint } from "./entries.js";
import type { Ledger } from "./ledger.js";

export interface History {
  /** Newest first. */
  checkpoints: Checkpoint[];
  undone: Set<number>;
}

export type Request = { session?: string; keepUnconfirmed?: boolean } & (
  | { action: "undo"; turn?: boolean }
  | { action: "redo" }
  | { action: "revert"; id: number }
  | { action: "restore"; id: number; allSessions?: boolean }
);

export function readHistory(ledger: Ledger): History {
  const history: History = { checkpoints: [], undone: new Set() };
  for (const record of ledger.backwards()) {
    if (record.type !== "checkpoint") continue;
    history.checkpoints.push(record);
    if (!history.undone.has(record.id)) for (const target of record.targets ?? []) history.undone.add(target);
  }
  return history;
}

export function findCheckpoint({ checkpoints }: History, id: number): Checkpoint {
  const found = checkpoints.find((checkpoint) => checkpoint.id === id);
  if (found) return found;
  throw new TurnlogError(
    "not_found",
    `This workspace has no checkpoint ${id}. See them with: turnlog --checkpoint list`,
  );
}

/** When its last change was seen. A capture that was never ended gets its number later than that. */
const momentOf = (checkpoint: Checkpoint) =>
  checkpoint.files.reduce((latest, { at }) => Math.max(latest, at), 0) || checkpoint.seq;

/** A reversal that took back others' work too is not the session's own. */
function ownTo(session: string, { checkpoints }: History): Checkpoint[] {
  const others = new Set<number>();
  for (const { id, sessions, targets = [] } of checkpoints.toReversed())
    if (!sessions.includes(session) || targets.some((target) => others.has(target))) others.add(id);
  return checkpoints.filter(({ id }) => !others.has(id));
}

/** The checkpoints to take back, newest first, and what taking them back is called. */
export function selectTargets(history: History, request: Request): { action: Action; targets: Checkpoint[] } {
  const { session, action } = request;
  const inScope = (session === undefined ? history.checkpoints : ownTo(session, history))
    .filter((checkpoint) => !(request.keepUnconfirmed && checkpoint.unconfirmed))
    .map((checkpoint) => ({ checkpoint, moment: momentOf(checkpoint) }))
    .sort((a, b) => b.moment - a.moment)
    .map(({ checkpoint }) => checkpoint);
  const stands = (checkpoint: Checkpoint) => !history.undone.has(checkpoint.id);
  const writes = inScope.filter((checkpoint) => checkpoint.action === "write" && stands(checkpoint));

  if (request.action === "undo") {
    const [newest] = writes;
    const sameTurn = (write: Checkpoint) =>
      request.turn && write.turn !== undefined && write.turn === newest?.turn;
    return { action, targets: writes.filter((write) => write === newest || sameTurn(write)) };
  }
  if (request.action === "redo") {
    const last = inScope.find((each) => each.action === "write" || (each.action !== "redo" && stands(each)));
    return { action, targets: last && last.action !== "write" ? [last] : [] };
  }

  const named = findCheckpoint(history, request.id);
  if (request.action === "revert") {
    if (!inScope.includes(named)) {
      throw new TurnlogError(
        "not_found",
        `Checkpoint ${named.id} is not among those chosen. Leave out --session and --keep-unconfirmed.`,
      );
    }
    const takesBackAnUndo = named.action !== "write" && named.action !== "redo";
    return { action: takesBackAnUndo ? "redo" : action, targets: stands(named) ? [named] : [] };
  }
  const targets = inScope.filter(
    (each) =>
      stands(each) && (each === named || (each.action === "write" && momentOf(each) > momentOf(named))),
  );
  const roots = new Set(targets.map((target) => target.sessions[0] ?? "no session"));
  if (roots.size > 1 && !request.allSessions) {
    throw new TurnlogError(
      "needs_confirmation",
      `That would take back the work of several sessions (${[...roots].join(", ")}). Name one with --session, or pass --all-sessions.`,
    );
  }
  return { action, targets };
}
