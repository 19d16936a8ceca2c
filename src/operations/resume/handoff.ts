/** Hands a session over as text, and says where else the session was continued. */
import { agentById } from "../../agents/registry.js";
import { findSession } from "../../catalog/find-session.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { derivedSessions } from "../../catalog/summaries.js";
import { portableHandoff, wholeHistory } from "../../context/handoff.js";
import { summarizeOtherSide } from "../../context/other-side.js";
import type { Summary } from "../../model/summary.js";
import { storedSource } from "../../sessions/record-source.js";
import type { Home } from "../../storage/home.js";
import { Branches } from "../backup/branches.js";

/** Whether a session was carried over to an agent, and has no message after the record that says so. */
function isUnusedCopy(home: Home, id: string): boolean {
  for (const record of storedSource(home, id).backwards()) {
    if (record.type === "message") return false;
    if (record.type === "update" && record.forkedFrom?.seq !== undefined) return true;
  }
  return false;
}

/** Warns of later work in other sessions: another machine's side of this one, or a move to another agent. */
export function warnOfContinuations(context: StoreContext, { id }: Summary): void {
  const branches = new Branches(context).of(id);
  for (const fork of context.catalog.read(derivedSessions)) {
    const isBranch = branches.includes(fork.id);
    if (fork.forkedFrom?.id !== id || fork.archived || (!isBranch && fork.sourceId === null)) continue;
    if (!isBranch && isUnusedCopy(context.home, fork.id)) continue;
    const agent = agentById(fork.source)?.name ?? fork.source;
    const where = isBranch ? `on ${fork.machine ?? "another machine"}` : `in ${agent}`;
    context.home.warn({
      code: "skipped",
      message: `Session ${id} was also continued ${where}, as session ${fork.id}. That session's messages are not part of this one.`,
    });
  }
}

export async function handoff(context: StoreContext, reference: string): Promise<string> {
  const session = await findSession(context, reference);
  const text = await portableHandoff(context, session, await wholeHistory(context, session));
  warnOfContinuations(context, session);
  const otherSide = summarizeOtherSide(context.home, session);
  return otherSide ? `${text}\n${otherSide}\n` : text;
}
