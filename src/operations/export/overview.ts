/** The facts about a whole session that an export needs before it renders the first message. */

import { type Message, opensTurn, textOf } from "../../model/message.js";
import { isReread, type RecordOf } from "../../model/records.js";
import { gist } from "../../model/text.js";
import { QueuedPrompts } from "../../model/turns.js";
import { totalTokens, type Usage } from "../../model/usage.js";
import { applyRecord, emptyState, type SessionState } from "../../sessions/state.js";
import { titleOf } from "../../sessions/title.js";
import { toUsage } from "../../sessions/usage/sums.js";
import { type UsageRow, UsageTally, usageRow } from "../../sessions/usage/tally.js";
import type { CopiedSession } from "./copy.js";

export interface Overview {
  session: CopiedSession;
  title: string;
  state: SessionState;
  /** The total of the session's requests, without those that it inherited as a fork. */
  usage: Usage;
  /** The session's own requests that used tokens. */
  requests: UsageRow[];
  /** How many requests `usage` adds up, including any that used no tokens, such as a failed one. */
  requestCount: number;
  prompts: { seq: number; gist: string }[];
  /** The last version of each amended message, by the original's `seq`. */
  amended: Map<number, RecordOf<"message">>;
  /** The `seq` of each message or earlier rewind that a rewind removed from the conversation. */
  abandoned: Set<number>;
  /** The `seq` of each compaction that was undone. */
  undone: Set<number | undefined>;
  /** The `seq` of each queued prompt that a later message repeats. */
  repeated: ReadonlySet<number>;
}

/** Walks back from the last record, and collects the records that each rewind skips over. */
function abandonedIn(path: { seq: number; to?: number }[]): Set<number> {
  const abandoned = new Set<number>();
  let reached = Number.POSITIVE_INFINITY;
  for (const { seq, to } of path.toReversed()) {
    if (seq > reached) abandoned.add(seq);
    else reached = to ?? seq;
  }
  return abandoned;
}

/** Returns a prompt's text or, if it has none, the type of its content, such as `(image)`. */
export function promptText({ typed, content }: Message): string {
  const words = typed?.trim() || textOf(content).trim();
  return words || `(${content.find(({ type }) => type !== "text")?.type ?? "empty"})`;
}

export function overviewOf(session: CopiedSession): Overview {
  const state = emptyState();
  let tally = new UsageTally();
  const prompts = new Map<number, string>();
  const amended: Overview["amended"] = new Map();
  const undone: Overview["undone"] = new Set();
  const path: { seq: number; to?: number }[] = [];
  const queued = new QueuedPrompts();
  for (const record of session.records()) {
    applyRecord(state, record);
    queued.note(record);
    if (isReread(record)) {
      tally = new UsageTally();
      prompts.clear();
    }
    if (record.usage) tally.add(usageRow(record.seq, record.time, record.usage));
    if (record.type === "rewind") path.push({ seq: record.seq, to: record.to });
    if (record.type === "step") undone.add(record.undoes);
    if (record.type !== "message") continue;
    if (record.amends) amended.set(record.amends.seq, record);
    else path.push({ seq: record.seq });
    const seq = record.amends?.seq ?? record.seq;
    if (opensTurn(record)) prompts.set(seq, gist(promptText(record), 120));
  }
  const title = state.masked === "sanitized" ? "Sanitized session" : titleOf(state);
  return {
    session,
    title: gist(title || state.name || session.id, 120).replace(/ \S{0,24}…$/, " …"),
    state,
    usage: toUsage(tally.own),
    requests: [...tally.rows.values()].filter((row) => !row.inherited && totalTokens(row) > 0),
    requestCount: tally.own.requests,
    prompts: Array.from(prompts, ([seq, gist]) => ({ seq, gist })),
    amended,
    abandoned: abandonedIn(path),
    undone,
    repeated: queued.sent,
  };
}
