/** Reads a session's records, without locking or changing the session. */

import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError, toTurnlogError } from "../model/errors.js";
import type { MaskOptions, OptionsOf } from "../model/options.js";
import { abortSignal, boolean, checkOptions, count, LIMIT, MASK_ONLY } from "../model/options.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { LOG_SELECTION, type LogRecord, sessionLog } from "../sessions/log.js";
import type { RecordStream } from "../sessions/record-source.js";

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

/** Returns the whole text of each long tool output in a record, except any that has been lost. */
async function artifactsOf({ storage }: StoreContext, record: SessionRecord): Promise<string[]> {
  const texts: string[] = [];
  for (const part of record.type === "message" ? record.content : []) {
    if (part.type !== "tool_result" || !part.artifact) continue;
    try {
      texts.push((await storage.blob(part.artifact.blob)).toString());
    } catch (error) {
      if (!(error instanceof TurnlogError) || !["not_found", "damaged"].includes(error.code)) throw error;
    }
  }
  return texts;
}

async function recordMasker(context: StoreContext, session: Summary) {
  const { maskWithArtifacts } = await import("../secrets/redact.js");
  const find = await context.secretFinder(session.workdir ?? undefined);
  return async (record: SessionRecord) => maskWithArtifacts(record, await artifactsOf(context, record), find);
}

async function* maskedRecords(
  context: StoreContext,
  reference: string,
  { mask = context.options.mask, signal }: MaskOptions & { signal?: AbortSignal },
  records: (session: Summary, signal: AbortSignal) => RecordStream,
): AsyncGenerator<SessionRecord> {
  try {
    context.checkOpen();
    const session = await context.storage.find(reference);
    const masked = mask && (await recordMasker(context, session));
    const { stream, release } = context.openStream((stopping) => records(session, stopping), signal);
    try {
      for await (const record of stream) yield masked ? await masked(record) : record;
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
  yield* maskedRecords(context, reference, options, async function* (session) {
    let left = options.limit ?? Number.POSITIVE_INFINITY;
    const superseded = options.superseded === false ? (session.rereadAt ?? 0) : 0;
    const afterSeq = Math.max(options.afterSeq ?? 0, superseded);
    for await (const record of context.storage.records(session, { afterSeq })) {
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
  yield* maskedRecords(context, reference, options, (session) =>
    sessionLog(session, (from) => context.storage.records(session, from), options),
  );
  context.checkOpen();
}

export async function* follow(
  context: StoreContext,
  reference: string,
  options: FollowingOptions,
): AsyncGenerator<SessionRecord> {
  checkOptions("follow", FOLLOW_OPTIONS, options);
  yield* maskedRecords(context, reference, options, (session, signal) =>
    context.storage.follow(session, { last: options.last, signal }),
  );
}
