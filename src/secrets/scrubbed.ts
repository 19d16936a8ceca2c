/**
 * Reads and writes `scrubbed.log`, which has a fingerprint of each secret that was scrubbed (purged) from the
 * store. The fingerprints keep later imports from bringing those secrets back.
 */
import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { randomHex } from "../model/ids.js";
import { mergeSpans, type SecretFinder } from "../model/text.js";
import { framed } from "../storage/framed.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { LogWriter } from "../storage/log-writer.js";
import { lastOwnRecord, ownRecords } from "../storage/record-log.js";
import {
  type Fingerprint,
  fingerprintFinder,
  fingerprintOf,
  type Sighting,
  type Sought,
} from "./fingerprints.js";
import { maskText } from "./mask.js";
import { inColour, withoutColour } from "./plain.js";

/** `begin` and `end` bracket a scrub. `pulled` has fingerprints from another machine's backup. */
type ScrubEntry = { type: "begin" | "pulled"; fingerprints: Fingerprint[] } | { type: "end" };
type ScrubRecord = ScrubEntry & { seq: number };

export interface Scrubbed {
  find: SecretFinder;
  holds(bytes: Uint8Array): boolean;
  /** Returns the id and span of each secret in `text`, which must have no colour codes. */
  sightings(text: string): Sighting[];
  ids: ReadonlySet<string>;
  /** Every fingerprint so far. None is ever removed. */
  fingerprints: Fingerprint[];
  /** Whether the last scrub was cut short. */
  unfinished: boolean;
}

/** Returns an encoding that round-trips the bytes: UTF-8 if they are valid, and otherwise Latin-1. */
export const losslessEncoding = (bytes: Uint8Array): BufferEncoding => (isUtf8(bytes) ? "utf8" : "latin1");

export const losslessText = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(losslessEncoding(bytes));

function load(home: Home): Scrubbed {
  const records = [...ownRecords<ScrubRecord>(home, home.paths.scrubbed)];
  const fingerprints = records.flatMap((record) => (record.type === "end" ? [] : record.fingerprints));
  const sightings = fingerprintFinder(fingerprints);
  const find: SecretFinder = (text) =>
    inColour(text, mergeSpans(sightings(withoutColour(text)).map(({ span }) => span)));
  return {
    find,
    holds: (bytes) => find(losslessText(bytes)).length > 0,
    sightings,
    ids: new Set(fingerprints.map(({ secret }) => secret)),
    fingerprints,
    unfinished: records.findLast(({ type }) => type !== "pulled")?.type === "begin",
  };
}

let loaded: { stamp: string; scrubbed: Scrubbed } | undefined;

/**
 * Returns the store's scrubbed secrets, or undefined if it was never scrubbed. The result is cached, so a
 * call usually costs one `stat`.
 */
export function scrubbedIn(home: Home): Scrubbed | undefined {
  const stats = statSync(home.paths.scrubbed, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const stamp = `${home.paths.scrubbed} ${stats.size}@${stats.mtimeMs}`;
  if (loaded?.stamp !== stamp) loaded = { stamp, scrubbed: load(home) };
  return loaded.scrubbed;
}

export async function withoutScrubbed(home: Home, text: string): Promise<string> {
  const scrubbed = scrubbedIn(home);
  return scrubbed ? maskText(text, scrubbed.find) : text;
}

function append(home: Home, entry: ScrubEntry): void {
  const log = new LogWriter({ ...home, flush: true }, home.paths.scrubbed, framed);
  try {
    const seq = (lastOwnRecord<ScrubRecord>(withoutWarnings(home), log.path)?.seq ?? 0) + 1;
    log.append(framed.encode({ seq, time: home.now().toISOString(), ...entry }));
  } finally {
    log.close();
  }
}

/** Logs a scrub's start with its new fingerprints. Every writer of this log must hold the scrub lock. */
export function beginScrub(home: Home, sought: Sought[]): void {
  const salt = randomHex(16);
  const known = scrubbedIn(home);
  const isKnown = ({ text, lead }: Sought) =>
    known?.sightings(text).some(({ span }) => span[0] === lead && span[1] === text.length);
  const fingerprints = sought.filter((each) => !isKnown(each)).map((each) => fingerprintOf(each, salt));
  append(home, { type: "begin", fingerprints });
}

export const endScrub = (home: Home): void => append(home, { type: "end" });

/** Adds another machine's fingerprints, to mask in later imports and pushes. Stored data is unchanged. */
export const addPulledFingerprints = (home: Home, fingerprints: Fingerprint[]): void =>
  append(home, { type: "pulled", fingerprints });

export const cleanBytes = (bytes: Buffer, find: SecretFinder): Buffer =>
  Buffer.from(maskText(losslessText(bytes), find), losslessEncoding(bytes));
