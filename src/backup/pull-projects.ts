/** What belongs to a project and not to a session: its checkpoints and its experiences. */
import { existsSync, writeFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { LedgerRecord } from "../checkpoints/entries.js";
import { lockLedger } from "../checkpoints/ledger.js";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/hash.js";
import { isObject } from "../model/json.js";
import { isBlobHash } from "../model/validate.js";
import { scrubbedIn } from "../redaction/scrubbed.js";
import { keepingBlobs } from "../storage/blobs.js";
import { writeAtomically } from "../storage/files.js";
import { checkVersion } from "../storage/format-version.js";
import { framed } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { ownRecords } from "../storage/record-log.js";
import { recordFacts } from "../storage/store-log.js";
import { readRegistry } from "../workspaces/registry.js";
import type { Version } from "./history.js";
import { absentBlobs, type Source, storeBlobs, withLogName } from "./incoming.js";
import type { SharedFact } from "./manifest.js";

/** A ledger that a workspace here uses is this machine's, and a pull never changes it. */
export const isInUse = (home: Home, id: string, registry = readRegistry(home)): boolean =>
  registry.paths.has(id) && existsSync(home.paths.ledger(id));

/** An undo writes to these paths, so none may leave the project or enter its repository. */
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

/** Keeps a copy of another machine's ledger. It describes that machine's files, so nothing uses it until it is relinked. */
export async function pullLedger(source: Source, id: string, version: Version): Promise<void> {
  const { home, history, downloads } = source;
  const path = home.paths.ledger(id);
  await downloads.withLog(history, version, path, async (fetched, whole) => {
    if (!whole && existsSync(path)) return;
    let records = checkLedger(home, fetched, `the ledger ${id} from ${history.name}`);
    const blobs = () => new Set(records.flatMap((record) => record.blobs ?? []));
    const read = await downloads.blobReader(history, absentBlobs(home, blobs()));
    const scrubbed = scrubbedIn(home);
    if (scrubbed)
      records = records.map((await import("../checkpoints/scrub.js")).ledgerCleaner(scrubbed.find, read));

    const workspace = { id, path: version.at(-1)?.about.workdir ?? "" };
    await recordFacts(home, () => {
      const { paths, pulled } = readRegistry(home);
      const isKnown = paths.has(id) || pulled.get(id) === workspace.path;
      return isKnown ? [] : [{ type: "pulled", machine: history.name, workspace }];
    });
    const write = (fd: number) => {
      for (const record of records) writeFileSync(fd, framed.encode(record));
    };
    await holding(lockLedger(home, id), () =>
      keepingBlobs(home, async () => {
        if (isInUse(home, id)) return;
        await storeBlobs(home, blobs(), read);
        writeAtomically(path, write, { flush: home.flush, staging: home.paths.staging });
      }),
    );
  });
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
  const text = scrubbed ? (await import("../redaction/clean.js")).cleanBytes(stored, scrubbed.find) : stored;
  const blobs: [string] = [sha256(text)];
  await keepingBlobs(home, async () => {
    await storeBlobs(home, blobs, () => text);
    await recordFacts(home, () => [{ ...fact, blobs }]);
  });
}
