/** `store.log`: the few facts that belong to no one session. */

import { existsSync } from "node:fs";
import { FORMAT_VERSION } from "../model/records.js";
import type { UsageReport } from "../model/usage.js";
import { writeAtomically } from "./files.js";
import { checkVersion } from "./format-version.js";
import { framed } from "./framed.js";
import type { Home } from "./home.js";
import { OWN_NAMES } from "./layout.js";
import { acquire, holding, unlessHeld } from "./lock.js";
import { LogWriter } from "./log-writer.js";
import { lastOwnRecord, ownRecords } from "./record-log.js";
import { mendLog } from "./salvage.js";

export type StoreFact =
  | { type: "header"; format: number }
  /** The workspace `id` is now at `path`. With `from`, it moved, and takes its sessions along. */
  | { type: "workspace"; id: string; path: string; from?: string }
  /** A session that the user deleted. A sync does not bring it back, and a collection removes its prompts from the ledgers. */
  | { type: "deleted"; id: string }
  /**
   * A delete, which other machines hear of, or a prune, which they do not. The blob marks the records that the
   * session held. `root` is the session that a merge split it from, or else its own id. `machine` is set if the
   * delete was another machine's. A tombstone without `explicit` is from format 2, and may stand for a prune.
   */
  | {
      type: "tombstone";
      id: string;
      session: string;
      root: string;
      blobs: [string];
      machine?: string;
      explicit?: true;
    }
  | { type: "pruned"; id: string; session: string; root: string; blobs: [string] }
  /** Sessions, or a workspace's ledger, that came from the machine of this name. */
  | { type: "pulled"; machine: string; sessions?: string[]; workspace?: { id: string; path: string } }
  /** A lesson of the project at `path`. Its text is its one blob, so that forgetting it can leave none. */
  | { type: "experience"; id: string; path: string; sessionId?: string; blobs: [string] }
  | { type: "forgotten"; id: string }
  /** A request of an ephemeral session. */
  | { type: "usage"; session: string; workdir: string; scope?: string; usage: UsageReport };

export type StoreRecord = StoreFact & { seq: number; time: string };

/** A store may lie in a project or among dotfiles. Only its own names are listed, since its folder may be shared. */
export function keepFromGit({ paths }: Home): void {
  if (existsSync(paths.gitignore)) return;
  const rules = [...OWN_NAMES, ".gitignore"].map((name) => `/${name}\n`);
  writeAtomically(paths.gitignore, rules.join(""), { flush: false, staging: paths.staging });
}

export function* storeRecords(home: Home): Generator<StoreRecord> {
  for (const record of ownRecords<StoreRecord>(home, home.paths.storeLog)) {
    if (record.type === "header") checkVersion(home.paths.storeLog, record.format);
    yield record;
  }
}

/** The sessions that have ever been deleted, if they were imported or had a folder. One may have been imported again since. */
export function deletedIds(home: Home): Set<string> {
  const ids = new Set<string>();
  for (const record of storeRecords(home)) if (record.type === "deleted") ids.add(record.id);
  return ids;
}

function appendFacts(home: Home, facts: StoreFact[]): void {
  if (facts.length === 0) return;
  const { storeLog } = home.paths;
  keepFromGit(home);
  const log = new LogWriter(home, storeLog, framed);
  try {
    const last = lastOwnRecord<StoreRecord>(home, storeLog);
    const all = log.size === 0 ? [{ type: "header", format: FORMAT_VERSION }, ...facts] : facts;
    const seq = (last?.seq ?? 0) + 1;
    const time = home.now().toISOString();
    log.append(Buffer.concat(all.map((fact, index) => framed.encode({ seq: seq + index, time, ...fact }))));
  } finally {
    log.close();
  }
}

/** Appends what `decide` returns. It runs under the log's lock, so what it reads stays true. */
export function recordFacts(home: Home, decide: () => StoreFact[]): Promise<void> {
  const { storeLog, storeLogLock } = home.paths;
  return holding(acquire(storeLogLock, { what: storeLog }), () => appendFacts(home, decide()));
}

export function mendStoreLog(home: Home): Promise<void> {
  const { storeLog, storeLogLock } = home.paths;
  return holding(acquire(storeLogLock, { what: storeLog }), () => mendLog(home, storeLog));
}

const headerFor = (home: Home, format: number): StoreFact[] =>
  [...storeRecords(home)].some((record) => record.type === "header" && record.format >= format)
    ? []
    : [{ type: "header", format }];

/** Says that the store is about to hold what only `format` can. An older turnlog reads this, and refuses the store. */
export const raiseFormat = (home: Home, format: number): Promise<void> =>
  recordFacts({ ...home, flush: true }, () => headerFor(home, format));

/** `raiseFormat`, for a caller that cannot wait and can do without. Gives false if another process has the log. */
export function tryRaiseFormat(home: Home, format: number): boolean {
  let raised = false;
  const raise = () => {
    appendFacts({ ...home, flush: true }, headerFor(home, format));
    raised = true;
  };
  unlessHeld(home.paths.storeLogLock, raise, { shared: false });
  return raised;
}
