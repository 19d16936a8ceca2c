import { TurnlogError } from "../model/errors.js";
import { FORMAT_VERSION, type Header, type SessionRecord } from "../model/records.js";
import type { Appender } from "./appender.js";
import type { SessionState } from "./state.js";

/** Returns a record for a copy of its session, without the name, group, lineage and archived flag. */
export function withoutIdentity(record: SessionRecord): SessionRecord {
  if (record.type !== "update") return record;
  const { name, archived, group, parentId, forkedFrom, ...kept } = record;
  return kept;
}

/**
 * Copies a session up to record `at`, by default all of it. Records keep their numbers, so references between
 * them stay valid. The origin is only read, so it may be running.
 */
export function writeFork(
  origin: { id: string; state: SessionState; records: Iterable<SessionRecord> },
  fork: Appender,
  { at = origin.state.revision, ...given }: { at?: number } & Pick<Header, "name" | "workdir">,
): void {
  const { title, profile, masked, scope, metadata, revision } = origin.state;
  checkForkPoint(at, revision);
  const facts = { name: given.name, title, masked, profile, scope, metadata, workdir: given.workdir };
  const forkedFrom = { id: origin.id, seq: at };
  fork.append([
    { type: "header", format: FORMAT_VERSION, id: fork.id, source: "turnlog", forkedFrom, ...facts },
  ]);
  for (const record of origin.records) {
    if (record.seq > at) break;
    if (record.type === "header") continue;
    const copy = withoutIdentity(record);
    fork.write([copy.usage ? { ...copy, usage: { ...copy.usage, inherited: true } } : copy]);
  }
  if (fork.fold.state.status !== "idle") fork.append([{ type: "status", status: "idle" }]);
}

function checkForkPoint(at: number, revision: number): void {
  if (Number.isInteger(at) && at >= 1 && at <= revision) return;
  throw new TurnlogError("bad_usage", `There is no record ${at}: the session has 1 to ${revision}.`, {
    hint: "session-events",
  });
}
