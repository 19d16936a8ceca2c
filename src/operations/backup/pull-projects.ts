/** Pulls a project's data: its ledger (the log of file checkpoints) and its experiences (saved lessons). */
import { existsSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { LedgerRecord } from "../../files/entries.js";
import { lockLedger } from "../../files/ledger.js";
import { ledgerCleaner } from "../../files/scrub.js";
import { TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { isObject } from "../../model/json.js";
import { isBlobHash } from "../../model/validate.js";
import { storedNames } from "../../secrets/names.js";
import { cleanBytes, scrubbedIn } from "../../secrets/scrubbed.js";
import { keepingBlobs } from "../../storage/blobs.js";
import { writeAtomically } from "../../storage/files.js";
import { checkVersion } from "../../storage/format-version.js";
import { framed } from "../../storage/framed.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { holding } from "../../storage/lock.js";
import { ownRecords } from "../../storage/record-log.js";
import { setDamageAside } from "../../storage/salvage.js";
import { recordFacts } from "../../storage/store-log.js";
import { type Registry, readRegistry } from "../../workspaces/registry.js";
import { absentBlobs, type Source, storeBlobs, withLogName } from "./incoming.js";
import { joinLedgers } from "./mend.js";
import type { SharedFact } from "./remote/manifest.js";
import type { Remote } from "./remote/remote.js";
import { fileSignature, versionDigest } from "./remote/state.js";

/** Whether a project on this machine writes to the ledger, or once did. */
const isInUse = (home: Home, id: string, { paths, displaced, pulled } = readRegistry(home)): boolean =>
  (paths.has(id) || (displaced.has(id) && !pulled.has(id))) && existsSync(home.paths.ledger(id));

/** Validates a file change. An undo writes to its path, which must not leave the project or enter `.git`. */
function isSoundChange(change: unknown): boolean {
  const { path, before, after } = Object(change);
  const parts = typeof path === "string" ? path.split(/[/\\]/) : [".."];
  const leaves = isAbsolute(String(path)) || parts.includes("..");
  const entersGit = parts.slice(0, -1).some((part) => part.toLowerCase() === ".git");
  const hasStates = [before, after ?? before].every(
    (state) => isObject(state) && (state.kind !== "file" || isBlobHash(state.blob)),
  );
  return !leaves && !entersGit && hasStates;
}

function isSound(record: LedgerRecord): boolean {
  const needsFiles = ["checkpoint", "intent", "seen"].includes(record.type);
  const { files = needsFiles ? undefined : [], watched = [], open, last } = Object(record);
  const areSound = (changes: unknown) => Array.isArray(changes) && changes.every(isSoundChange);
  return areSound(files) && areSound(watched) && Array.isArray(open) && Number.isSafeInteger(last);
}

export function checkLedger(home: Home, path: string, name: string): LedgerRecord[] {
  const records = [...ownRecords<LedgerRecord>(withLogName(home, path, name), path)];
  for (const record of records) {
    if (record.type === "header") checkVersion(name, record.format);
    if (!isSound(record))
      throw new TurnlogError(
        "bad_input",
        `Record ${record.seq} of ${name} is malformed, or names a file outside its project. The ledger is not used.`,
      );
  }
  return records;
}

/** Whether a ledger may have lost records. One that has not changed since `checkedAt` is taken as whole. */
function mayHaveLost(remote: Remote, id: string, checkedAt: number): boolean {
  const { home, state } = remote;
  const path = home.paths.ledger(id);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && stats.ctimeMs < checkedAt) return false;
  let isDamaged = false;
  const records = [...ownRecords<LedgerRecord>({ ...home, warn: () => (isDamaged = true) }, path)];
  const lastSeq = records.at(-1)?.seq ?? 0;
  const hasHole = lastSeq - (records[0]?.seq ?? 1) + 1 > records.length;
  return isDamaged || hasHole || lastSeq < (state.ledgerEnds[id] ?? Infinity);
}

/**
 * Merges one machine's versions of a ledger into the local ledger, and returns whether the local one changed.
 *
 * A ledger from another machine describes that machine's files, so it is stored but not used until the user
 * relinks it to a local project. A ledger that is in use here is only repaired, and only from this machine's
 * own pushes.
 */
export async function pullLedger(
  remote: Remote,
  { home, history, downloads }: Source,
  options: { id: string; registry: Registry; isNewest: boolean; checkedAt: number },
): Promise<boolean> {
  const { id, registry, isNewest, checkedAt } = options;
  const { state } = remote;
  const path = home.paths.ledger(id);
  const versions = history.logs.ledger.get(id) ?? [];
  const last = versions.at(-1)?.at(-1);
  const key = `${history.machine}/ledger/${id}`;
  const isOwn = history.machine === state.machine;
  const inUse = isInUse(home, id, registry);
  const isNew = !inUse && state.merged[key]?.[0] !== versionDigest(last);
  if ((inUse && !isOwn) || !(isNew || mayHaveLost(remote, id, checkedAt))) return false;

  const name = `the ledger ${id} from ${history.name}`;
  const scrubbed = scrubbedIn(home);
  let theirs: LedgerRecord[] = [];
  for (const version of versions) {
    const later = await downloads.withLog(history, version, path, async (fetched) =>
      checkLedger(home, fetched, name),
    );
    theirs = joinLedgers(theirs, later) ?? later;
  }
  const blobsOf = (records: LedgerRecord[]) => new Set(records.flatMap((record) => record.blobs ?? []));
  const read = await downloads.blobReader(history, absentBlobs(home, blobsOf(theirs)));
  if (scrubbed) theirs = theirs.map(ledgerCleaner(scrubbed.find, read));

  /** Returns the ledger's new records, or undefined if the ledger needs no change. */
  const join = () => {
    const ours = [...ownRecords<LedgerRecord>(withoutWarnings(home), path)];
    const joined = joinLedgers(ours, theirs);
    state.ledgerEnds[id] = (joined ?? ours).at(-1)?.seq ?? 0;
    if (joined) return joined.length > ours.length ? joined : undefined;
    return isNewest && !isInUse(home, id) ? theirs : undefined;
  };
  if (remote.dryRun) return join() !== undefined;

  const workspace = { id, path: storedNames(home)(last?.about.workdir ?? "") };
  await recordFacts(home, () => {
    const { paths, pulled, displaced } = readRegistry(home);
    const isKnown = paths.has(id) || displaced.has(id) || pulled.get(id) === workspace.path;
    return isKnown ? [] : [{ type: "pulled", machine: history.name, workspace }];
  });
  const write = async () => {
    // The ledger may have been relinked to a local project during the pull.
    const records = isOwn || !isInUse(home, id) ? join() : undefined;
    if (!records) return false;
    await storeBlobs(home, blobsOf(records), read);
    setDamageAside(home, path);
    writeAtomically(path, Buffer.concat(records.map(framed.encode)), {
      flush: home.flush,
      staging: home.paths.staging,
    });
    return true;
  };
  const changed = await holding(lockLedger(home, id), () => keepingBlobs(home, write));
  state.merged[key] = [versionDigest(last), ""];
  if (!isInUse(home, id) && isNewest) state.saved[id] = [fileSignature(path), history.machine];
  return changed;
}

export async function pullExperience(
  source: Source,
  fact: Extract<SharedFact, { type: "experience" }>,
): Promise<void> {
  const { home, history, downloads } = source;
  const stored = (await downloads.blobReader(history, absentBlobs(home, fact.blobs)))(fact.blobs[0]);
  if (typeof stored === "string")
    throw new TurnlogError("damaged", `The text of experience ${fact.id} from ${history.name} is ${stored}.`);
  const scrubbed = scrubbedIn(home);
  const text = scrubbed ? cleanBytes(stored, scrubbed.find) : stored;
  const blobs: [string] = [sha256(text)];
  await keepingBlobs(home, async () => {
    await storeBlobs(home, blobs, () => text);
    await recordFacts(home, () => [{ ...fact, path: storedNames(home)(fact.path), blobs }]);
  });
}
