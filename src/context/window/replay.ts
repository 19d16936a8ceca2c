/** Rebuilds the window (the messages still sent to the model) from the end of a transcript. */

import type { Settings } from "../../config/settings.js";
import type { RecordOf } from "../../model/records.js";
import type { RecordSource } from "../../sessions/record-source.js";
import { entryOf, partsOf, sameResponse, type WindowEntry } from "../entry.js";
import { readTail } from "../history.js";
import { asAppended } from "../restore.js";
import { compacted } from "./cuts.js";
import { roomFor } from "./digest.js";
import { plan, type WindowPolicy } from "./plan.js";
import { addEntry, emptyWindow, FIRST_STEP, momentOf, takeStep, type Window } from "./window.js";

export function policyOf({ lid, projection }: Pick<Settings, "lid" | "projection">): WindowPolicy {
  const { turns, toolStubs, budget } = projection;
  return { keep: { turns, toolStubs }, windowed: lid, budget: lid ? budget : undefined };
}

export interface Replaying {
  /**
   * The policy for planning steps (cuts of old messages) among imported messages. For other messages, the
   * steps were recorded when the messages were appended.
   */
  policy: WindowPolicy;
  /** A token budget that applies to all messages, imported or not. */
  budget?: number;
  /** Steps and compactions from this `seq` on are ignored. */
  ignoringFrom?: number;
}

/**
 * Applies a compaction that has no step record, because it was imported or a crash lost the step. Its summary
 * may be empty, as Codex's is.
 */
function takeCompaction(window: Window, { seq, summary, keepFrom }: RecordOf<"compaction">): void {
  const prose = summary.trim() === "" ? undefined : summary;
  const step = compacted(window, "compact", { from: keepFrom ?? seq, room: roomFor(), prose });
  takeStep(window, { ...step, compaction: seq }, { seq, cause: "compact", recorded: true });
}

export function replay(source: RecordSource, options: Replaying): Window {
  const { step, newest, records } = readTail(source, options.ignoringFrom);
  const { pins, setup } = newest ?? FIRST_STEP;
  const window = emptyWindow({ ...(step ?? FIRST_STEP), pins, setup }, source.blobs);
  if (step) takeStep(window, window.step, { seq: step.seq, cause: step.cause, recorded: true });

  // Plan before each past request and before the next one, so that replaying a longer history later makes the
  // same decisions for these messages.
  const beforeRequest = () => {
    const { policy, budget } = options;
    const open = window.unsettled && (window.entries.at(-1)?.imported ?? false);
    const applies = {
      ...policy,
      windowed: open && policy.windowed,
      budget: budget ?? (open ? policy.budget : undefined),
    };
    const next = plan(window, applies, momentOf(window));
    if (next) takeStep(window, next, { seq: window.last, cause: next.cause, recorded: false });
  };
  let reply: WindowEntry | undefined;
  for (const record of records) {
    if (record.type === "compaction") takeCompaction(window, record);
    else if (record.type === "rewind") {
      const cause = record.cause === "reread" ? undefined : record.cause;
      takeStep(window, window.step, { seq: record.seq, cause: cause ?? "rewind", recorded: true });
    } else if (record.type === "message") {
      const entry = entryOf(record);
      if (entry.role === "assistant") {
        const last = entry.imported && entry.responseId !== undefined ? reply : window.entries.at(-1);
        if (entry.seq > window.cutAt && !sameResponse(last, entry)) beforeRequest();
        reply = entry;
      }
      addEntry(window, entry);
    }
  }
  beforeRequest();
  return window;
}

/** Rebuilds a window with every message and its full output, as if nothing had ever been cut. */
export function replayWhole(source: RecordSource, { keep }: WindowPolicy): Window {
  const stepless = replay(source, { policy: { keep, windowed: false }, ignoringFrom: 0 });
  const window = emptyWindow(stepless.step, source.blobs);
  // Reasoning is valid only with the history that produced it, so omit it if that may have been shorter.
  const reshaped = readTail(source).newest ?? stepless.lastBreak;
  const offloaded = stepless.entries.some((entry) =>
    partsOf(entry, "tool_result").some(({ artifact }) => artifact),
  );
  if (reshaped || offloaded) window.cutAt = stepless.last;
  for (const entry of stepless.entries) addEntry(window, asAppended(entry, source.blobs));
  return window;
}
