/** Rewrites a ledger (a workspace's checkpoint log) as a whole, for example to expire records. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { FORMAT_VERSION } from "../model/records.js";
import { keepingBlobs, tryReadBlob } from "../storage/blobs.js";
import type { LogItem } from "../storage/codec.js";
import { viewing } from "../storage/file-view.js";
import { ifPresent, removeFile, writeAtomically } from "../storage/files.js";
import { checkVersion } from "../storage/format-version.js";
import { framed } from "../storage/framed.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { setDamageAside } from "../storage/salvage.js";
import { Baseline } from "./baseline.js";
import type { LedgerRecord } from "./entries.js";
import { lockLedger } from "./ledger.js";

type Piece = LogItem<LedgerRecord> & { bytes: Buffer };

export const workspaceIds = (home: Home): string[] =>
  ifPresent(() => readdirSync(home.paths.workspaces)) ?? [];

function readPieces(home: Home, id: string): Piece[] {
  const path = home.paths.ledger(id);
  const pieces = ifPresent(() =>
    viewing(path, (view) =>
      Array.from(
        framed.read(view, 0, view.size),
        (item) => ({ ...item, bytes: view.bytes(item.offset, item.end - item.offset) }) as Piece,
      ),
    ),
  );
  const [first] = pieces ?? [];
  if (first?.kind === "record" && first.record.type === "header") checkVersion(path, first.record.format);
  return pieces ?? [];
}

/** Replaces a ledger under its lock. `change` returns the new bytes, or undefined to keep the old. */
export function rewriteLedger(
  home: Home,
  id: string,
  change: (pieces: Piece[]) => Buffer[] | undefined,
): Promise<void> {
  const replace = () => {
    const bytes = change(readPieces(home, id));
    if (!bytes) return;
    writeAtomically(home.paths.ledger(id), Buffer.concat(bytes), {
      flush: true,
      staging: home.paths.staging,
    });
  };
  return holding(lockLedger(home, id), () => keepingBlobs(home, replace));
}

export interface Expiry {
  /** The records before this byte offset expire. */
  offset: number;
  checkpoints: number;
  /** Whether the baseline (the last scan's snapshot of the workspace) expires too. */
  baseline: boolean;
}

/** Finds the expired prefix of a ledger, which ends before any unfinished capture or undo. */
function expiryIn(home: Home, id: string, pieces: Piece[], before: Date): Expiry & { last?: LedgerRecord } {
  const records = pieces.filter((piece) => piece.kind === "record");
  const open = records.at(-1)?.record.open ?? [];
  const kept = records.findIndex(
    ({ record }) => Date.parse(record.time) >= before.getTime() || open.includes(record.seq),
  );
  const expired = kept < 0 ? records : records.slice(0, kept);
  const scannedAt = statSync(home.paths.baseline(id), { throwIfNoEntry: false })?.mtimeMs;
  return {
    offset: expired.at(-1)?.end ?? 0,
    checkpoints: expired.filter(({ record }) => record.type === "checkpoint").length,
    baseline: kept < 0 && scannedAt !== undefined && scannedAt < before.getTime(),
    last: expired.at(-1)?.record,
  };
}

export const expiryOf = (home: Home, id: string, before: Date): Expiry =>
  expiryIn(home, id, readPieces(home, id), before);

/** Returns how many checkpoints it deleted. The new header keeps the counters, so no id is reused. */
export async function expireCheckpoints(home: Home, id: string, before: Date): Promise<number> {
  let expired = 0;
  await rewriteLedger(home, id, (pieces) => {
    const { offset, checkpoints, baseline, last } = expiryIn(home, id, pieces, before);
    if (baseline) removeFile(home.paths.baseline(id));
    if (!last || (last.type === "header" && pieces[0]?.end === offset)) return undefined;
    expired = checkpoints;
    const header = {
      seq: last.seq,
      time: last.time,
      type: "header",
      format: FORMAT_VERSION,
      last: last.last,
      open: [],
    };
    const kept = pieces.filter((piece) => piece.offset >= offset).map(({ bytes }) => bytes);
    return [framed.encode(header), ...kept];
  });
  return expired;
}

/** Returns the root session whose prompt or command a record quotes, if any. */
export function quotedSession(record: LedgerRecord): string | undefined {
  if (record.type === "turn") return record.prompt ? record.session : undefined;
  return "sessions" in record && (record.prompt || record.command) ? record.sessions[0] : undefined;
}

const quoted = (piece: Piece) => (piece.kind === "record" ? quotedSession(piece.record) : undefined);

export const withoutPrompt = (record: LedgerRecord): LedgerRecord =>
  ({ ...record, prompt: record.type === "turn" ? "" : undefined, command: undefined }) as LedgerRecord;

export const quotedSessions = (home: Home): Set<string> =>
  new Set(workspaceIds(home).flatMap((id) => readPieces(home, id).flatMap((piece) => quoted(piece) ?? [])));

/**
 * Erases these sessions' prompts and commands from all ledgers, but keeps their checkpoints. A record that a
 * crash truncated is dropped if it contains one of the ids. That is enough, because a record stores its
 * session id before its prompt.
 */
export async function forgetPrompts(home: Home, sessions: Set<string>): Promise<void> {
  const names = (bytes?: Buffer) => bytes && [...sessions].some((session) => bytes.includes(session));
  const quotes = (piece: Piece) =>
    piece.kind === "torn" ? names(piece.bytes) : sessions.has(quoted(piece) ?? "");
  const forget = (piece: Piece) =>
    piece.kind === "record" ? framed.encode(withoutPrompt(piece.record)) : [];
  for (const id of sessions.size > 0 ? workspaceIds(home) : []) {
    const tornFile = home.paths.torn(home.paths.ledger(id));
    if (!readPieces(home, id).some(quotes) && !names(ifPresent(() => readFileSync(tornFile)))) continue;
    await rewriteLedger(home, id, (pieces) => {
      if (names(ifPresent(() => readFileSync(tornFile)))) removeFile(tornFile);
      return pieces.flatMap((piece) => (quotes(piece) ? forget(piece) : piece.bytes));
    });
  }
}

/** Removes a ledger's damage. Deletes an unusable baseline, so that the next scan stores the tree again. */
export function repairLedger(home: Home, id: string): Promise<void> {
  return rewriteLedger(home, id, () => {
    const blobs = Baseline.load({ home: withoutWarnings(home), id })?.blobs();
    if (!blobs?.every((blob) => typeof tryReadBlob(home, blob) !== "string"))
      removeFile(home.paths.baseline(id));
    const records = setDamageAside<LedgerRecord>(home, home.paths.ledger(id));
    // Drop lost records from `open`: they can never be ended, and every hook would search back for them.
    const left = new Set(records?.map(({ seq }) => seq));
    return records?.map((record) =>
      framed.encode({ ...record, open: record.open.filter((seq) => left.has(seq)) }),
    );
  });
}
