/** Plans to drop the last turns of a history, or to restore them. Each plan is one rewind record. */

import { checkCount, TurnlogError } from "../model/errors.js";
import { opensTurn } from "../model/message.js";
import { boolean, DRY_RUN, type OptionsOf } from "../model/options.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { plural } from "../model/text.js";
import { isMainMessage, unrewoundRecords } from "./history.js";

/** The number of turns that were dropped or restored, and the range of their records. */
export interface Dropped {
  turns: number;
  firstSeq: number;
  lastSeq: number;
}

type Rewind = Omit<RecordOf<"rewind">, "seq" | "time" | "usage">;

export function planDrop(backwards: Iterable<SessionRecord>, turns: number): [Rewind, Dropped] {
  checkCount("The number of turns", turns ?? 0);
  let found = 0;
  let lastSeq = 0;
  for (const record of unrewoundRecords(backwards)) {
    if (!isMainMessage(record)) continue;
    lastSeq ||= record.seq;
    if (!opensTurn(record) || ++found < turns) continue;
    return [
      { type: "rewind", to: record.seq - 1, cause: "drop", turns },
      { turns, firstSeq: record.seq, lastSeq },
    ];
  }
  throw new TurnlogError(
    "bad_usage",
    `Cannot drop ${plural(turns, "turn")}: the history has ${found}. Nothing was dropped.`,
  );
}

/**
 * Plans a rewind to just before the latest drop record. This cancels that drop, so a second undrop finds the
 * drop before it. Throws if messages have been added since the drop, unless `force` is set.
 */
export function planUndrop(backwards: Iterable<SessionRecord>, force = false): [Rewind, Dropped] {
  let since = 0;
  for (const record of unrewoundRecords(backwards)) {
    if (isMainMessage(record)) since++;
    if (record.type !== "rewind" || record.cause !== "drop") continue;
    const { seq, to, turns = 0 } = record;
    if (since === 0 || force)
      return [
        { type: "rewind", to: seq - 1, cause: "undrop", turns },
        { turns, firstSeq: to + 1, lastSeq: seq - 1 },
      ];
    throw new TurnlogError(
      "conflict",
      `The conversation has gone on for ${plural(since, "message")} since the drop. ` +
        `Forcing it sets those aside instead, and a fork at record ${seq - 1} keeps both.`,
      { hint: "force-undrop" },
    );
  }
  throw new TurnlogError("not_found", "There is no drop to take back.");
}

export const UNDROP_OPTIONS = {
  force: boolean().flag("--force", "set aside the messages that have come since"),
  dryRun: DRY_RUN,
};
export type UndropOptions = OptionsOf<typeof UNDROP_OPTIONS>;
