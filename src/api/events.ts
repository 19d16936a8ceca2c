/** A session's records, for a reader: no lock is taken and nothing is written. */

import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkCount, explained } from "../model/errors.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import type { MaskOptions } from "../redaction/masker.js";
import type { FollowOptions } from "../sessions/follow.js";
import type { LogRecord, LogSelection } from "../sessions/log.js";
import { readRecords, requireTranscript } from "../sessions/transcript.js";

export interface EventOptions extends MaskOptions {
  afterSeq?: number;
  limit?: number;
  /** False starts after the records that a later import corrected. */
  superseded?: boolean;
}

export type FollowingOptions = FollowOptions & MaskOptions;

export type LogOptions = LogSelection & MaskOptions;

async function* reading(
  context: StoreContext,
  reference: string,
  { mask = context.options.mask }: MaskOptions,
  records: (session: Summary) => Iterable<SessionRecord> | AsyncIterable<SessionRecord>,
): AsyncGenerator<SessionRecord> {
  try {
    context.checkOpen();
    const session = await findSession(context, reference);
    const masked =
      mask &&
      (await import("../redaction/redact.js")).recordMasker(
        context.home,
        await context.secretFinder(session.workdir ?? undefined),
      );
    for await (const record of records(session)) yield masked ? masked(record) : record;
  } catch (error) {
    throw explained(error);
  }
}

export function events(
  context: StoreContext,
  reference: string,
  options: EventOptions,
): AsyncGenerator<SessionRecord> {
  return reading(context, reference, options, function* ({ id, rereadAt }) {
    checkCount("afterSeq", options.afterSeq, 0);
    checkCount("limit", options.limit, 0);
    let left = options.limit ?? Number.POSITIVE_INFINITY;
    const after = Math.max(options.afterSeq ?? 0, options.superseded === false ? (rereadAt ?? 0) : 0);
    for (const record of readRecords(context.home, requireTranscript(context.home, id), after)) {
      if (left-- === 0) return;
      yield record;
    }
  });
}

export function log(
  context: StoreContext,
  reference: string,
  options: LogOptions,
): AsyncGenerator<LogRecord> {
  return reading(context, reference, options, async function* (session) {
    yield* (await import("../sessions/log.js")).sessionLog(context.home, session, options);
  });
}

export function follow(
  context: StoreContext,
  reference: string,
  options: FollowingOptions,
): AsyncGenerator<SessionRecord> {
  return reading(context, reference, options, async function* ({ id, sourceId }) {
    checkCount("last", options.last, 0);
    const { home } = context;
    const live =
      sourceId !== null &&
      (await (await import("../import/follow-source.js")).followSource(home, id, options));
    yield* live || (await import("../sessions/follow.js")).followTranscript(home, id, options);
  });
}
