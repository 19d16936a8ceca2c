/** A session's records, for a reader: no lock is taken and nothing is written. */
import { checkCount, explained } from "../model/errors.js";
import type { SessionRecord } from "../model/records.js";
import { maskRecord } from "../redaction/mask.js";
import type { FollowOptions } from "../sessions/follow.js";
import { readRecords, requireTranscript } from "../sessions/transcript.js";
import type { Context } from "./context.js";
import { findSession } from "./listing.js";

interface Masking {
  /** Mask what looks like a secret. */
  mask?: boolean;
}

export interface EventOptions extends Masking {
  afterSeq?: number;
  limit?: number;
}

export type FollowingOptions = FollowOptions & Masking;

async function* reading(
  context: Context,
  reference: string,
  { mask }: Masking,
  records: (id: string) => Iterable<SessionRecord> | AsyncIterable<SessionRecord>,
): AsyncGenerator<SessionRecord> {
  try {
    const { id } = await findSession(context, reference);
    const find = mask ? await context.secretFinder() : undefined;
    for await (const record of records(id)) yield find ? maskRecord(record, find) : record;
  } catch (error) {
    throw explained(error);
  }
}

export function events(
  context: Context,
  reference: string,
  options: EventOptions,
): AsyncGenerator<SessionRecord> {
  return reading(context, reference, options, function* (id) {
    checkCount("afterSeq", options.afterSeq, 0);
    checkCount("limit", options.limit, 0);
    let left = options.limit ?? Number.POSITIVE_INFINITY;
    for (const record of readRecords(context.home, requireTranscript(context.home, id))) {
      if (record.seq <= (options.afterSeq ?? 0)) continue;
      if (left-- === 0) return;
      yield record;
    }
  });
}

export function follow(
  context: Context,
  reference: string,
  options: FollowingOptions,
): AsyncGenerator<SessionRecord> {
  return reading(context, reference, options, async function* (id) {
    checkCount("last", options.last, 0);
    yield* (await import("../sessions/follow.js")).followTranscript(context.home, id, options);
  });
}
