/** Reads a session's records, without locking or changing the session. */

import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { toTurnlogError } from "../model/errors.js";
import type { MaskOptions, OptionsOf } from "../model/options.js";
import { abortSignal, boolean, checkOptions, count, LIMIT, MASK_ONLY } from "../model/options.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { LOG_SELECTION, type LogRecord } from "../sessions/log.js";
import { readRecords, requireTranscript } from "../sessions/transcript.js";

export const EVENT_OPTIONS = {
  afterSeq: count().flag("--after-seq N", "start after record N"),
  limit: LIMIT,
  /** If false, skips the records that a later re-import replaced. */
  superseded: boolean(),
  ...MASK_ONLY,
};
export type EventOptions = OptionsOf<typeof EVENT_OPTIONS>;

const FOLLOW_OPTIONS = {
  /** How many existing messages to yield before the new ones. Defaults to 10. */
  last: count(),
  signal: abortSignal(),
  ...MASK_ONLY,
};
export type FollowingOptions = OptionsOf<typeof FOLLOW_OPTIONS>;

export const LOG_OPTIONS = { ...LOG_SELECTION, ...MASK_ONLY };
export type LogOptions = OptionsOf<typeof LOG_OPTIONS>;

async function* maskedRecords(
  context: StoreContext,
  reference: string,
  { mask = context.options.mask, signal }: MaskOptions & { signal?: AbortSignal },
  records: (
    session: Summary,
    signal: AbortSignal,
  ) => Generator<SessionRecord> | AsyncGenerator<SessionRecord>,
): AsyncGenerator<SessionRecord> {
  try {
    context.checkOpen();
    const session = await findSession(context, reference);
    const masked =
      mask &&
      (await import("../secrets/redact.js")).recordMasker(
        context.home,
        await context.secretFinder(session.workdir ?? undefined),
      );
    const { stream, release } = context.openStream((stopping) => records(session, stopping), signal);
    try {
      for await (const record of stream) yield masked ? masked(record) : record;
    } finally {
      release();
    }
  } catch (error) {
    throw toTurnlogError(error);
  }
}

export async function* events(
  context: StoreContext,
  reference: string,
  options: EventOptions,
): AsyncGenerator<SessionRecord> {
  checkOptions("events", EVENT_OPTIONS, options);
  yield* maskedRecords(context, reference, options, function* ({ id, rereadAt }) {
    let left = options.limit ?? Number.POSITIVE_INFINITY;
    const after = Math.max(options.afterSeq ?? 0, options.superseded === false ? (rereadAt ?? 0) : 0);
    for (const record of readRecords(context.home, requireTranscript(context.home, id), after)) {
      if (left-- === 0) return;
      yield record;
    }
  });
  // Closing the store cuts the reading short, which must not look like the end of the session.
  context.checkOpen();
}

export async function* log(
  context: StoreContext,
  reference: string,
  options: LogOptions,
): AsyncGenerator<LogRecord> {
  checkOptions("log", LOG_OPTIONS, options);
  yield* maskedRecords(context, reference, options, async function* (session) {
    yield* (await import("../sessions/log.js")).sessionLog(context.home, session, options);
  });
  context.checkOpen();
}

export async function* follow(
  context: StoreContext,
  reference: string,
  options: FollowingOptions,
): AsyncGenerator<SessionRecord> {
  checkOptions("follow", FOLLOW_OPTIONS, options);
  yield* maskedRecords(context, reference, options, async function* ({ id, sourceId }, signal) {
    const { home } = context;
    const following = { last: options.last, signal };
    const live =
      sourceId !== null &&
      (await (await import("./import/follow-source.js")).followSource(home, id, following));
    yield* live || (await import("../sessions/follow.js")).followTranscript(home, id, following);
  });
}
