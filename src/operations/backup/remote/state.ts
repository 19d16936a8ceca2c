/** What a store remembers of one remote. Losing it costs a new prefix and a whole upload, and no data. */
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { randomHex, sha256 } from "../../../model/ids.js";
import { asArray, asObject } from "../../../model/json.js";
import { stampedTranscript } from "../../../sessions/files.js";
import { ifPresent, makeFolder, namesIn, writeAtomically } from "../../../storage/files.js";
import type { Home } from "../../../storage/home.js";
import { jsonLines, unseal } from "../../../storage/json-lines.js";
import type { LogRange, ManifestPage } from "./manifest.js";

const VERSION = 2;

export interface Address {
  /** A real path, or `s3://bucket/prefix`. */
  url: string;
  endpoint?: string;
}

/** A manifest that this store wrote, with what holds for every object that it lists. */
export interface Publication {
  manifest: ManifestPage;
  sha256: string;
  /** The public keys that the objects are encrypted to. Empty for plain text. */
  recipients: string[];
  /** A secret key that opens only these objects, so that a machine with no other key can still rewrite them. */
  identity?: string;
  /** The objects hold none of the secrets in the store's first this many fingerprints. */
  fingerprints?: number;
}

/** One of the remote's key files, which a passphrase has opened. */
export interface UnlockedKey {
  name: string;
  /** The file in base64, to put back if the remote loses it. */
  wrapped: string;
  /** The age secret keys in it. The first encrypts, and the others are from earlier passphrases. */
  identities: string[];
  /** A slow hash of the passphrase, by which a different one is noticed. */
  check: string;
}

/** How a session's files stood when they were last pushed or merged. It shows a later loss. */
export interface SessionMark {
  signature: string;
  /** The highest record number that the remote has. */
  revision: number;
  /** How many times the session had been deleted or pruned here, and brought back. */
  tombstones: number;
  /** The length and CRC-32 of the transcript, then those of the notes. */
  logs: [size: number, crc: number][];
}

export interface RemoteState extends Address {
  version: number;
  /** The prefix that this store writes under. */
  machine: string;
  /** The inode of the state's folder. A copy of the store has another, and so takes a prefix of its own. */
  inode: string;
  keys: UnlockedKey[];
  published?: Publication;
  /** Saved just before the manifest is replaced, so that after a crash either manifest is recognised. */
  proposed?: Publication & { adds: string[]; drops: string[] };
  /** Objects to remove: names under this store's prefix, or `PREFIX/NAME` under one that it took over. */
  garbage: string[];
  /** The folders of a bucket whose old versions have yet to be removed. */
  oldVersions: string[];
  /** By session, ledger or `factKey`: its signature when the remote last had all of it, and the prefix that had it. */
  saved: Record<string, [signature: string, machine: string]>;
  /** By `versionKey`: the digest of a log that was merged, and the session here that took it, if any. */
  merged: Record<string, [digest: string, into: string]>;
  /** By session. */
  marks: Record<string, SessionMark>;
  /** By ledger: the highest record number that was pushed or pulled. */
  ledgerEnds: Record<string, number>;
  /** By prefix: how far another machine had got when it was last pulled. */
  seen: Record<string, { revision: number; lastPack?: string }>;
  /** The prefixes in which a verification found damage. The next push no longer relies on them. */
  damaged: string[];
  /** A digest of the remote's blobs that the store lacked, and did not need, at the last pull. */
  unneededBlobs?: string;
}

export const keyOf = ({ url, endpoint }: Address): string => sha256(`${url}\0${endpoint ?? ""}`).slice(0, 16);
export const folderOf = (home: Home, address: Address): string => join(home.paths.remotes, keyOf(address));

const inodeOf = (folder: string) => String(statSync(folder, { bigint: true, throwIfNoEntry: false })?.ino);

const blankState = ({ url, endpoint }: Address): RemoteState => ({
  version: VERSION,
  url,
  endpoint,
  machine: randomHex(8),
  inode: "",
  keys: [],
  garbage: [],
  oldVersions: [],
  saved: {},
  merged: {},
  marks: {},
  ledgerEnds: {},
  seen: {},
  damaged: [],
});

function readState(folder: string): RemoteState | undefined {
  const line = ifPresent(() => readFileSync(join(folder, "state.json")));
  const stored = asObject(line && unseal(line.subarray(0, -1)));
  const state = stored as unknown as RemoteState;
  if (stored.version !== 1) return stored.version === VERSION ? state : undefined;
  // Version 1 had no marks, so everything is merged again. It also counted a session with a lost blob as saved.
  const { machine, inode, published, proposed, garbage } = state;
  const saved = asArray(stored.unsent).length > 0 ? {} : state.saved;
  return { ...blankState(state), machine, inode, published, proposed, garbage, saved };
}

export const allStates = (home: Home): RemoteState[] =>
  namesIn(home.paths.remotes).flatMap((name) => readState(join(home.paths.remotes, name)) ?? []);

/** Makes the next push look again at everything that it believes a prefix to hold. */
export function forgetSaved(state: RemoteState, machine: string): void {
  for (const [key, [, holder]] of Object.entries(state.saved))
    if (holder === machine) delete state.saved[key];
}

/** Leaves the old prefix as it is, to whoever else has it. */
export function takeNewPrefix(state: RemoteState): void {
  forgetSaved(state, state.machine);
  state.machine = randomHex(8);
  state.published = undefined;
  state.proposed = undefined;
  state.garbage = [];
}

export function loadState(home: Home, address: Address): RemoteState {
  const folder = folderOf(home, address);
  const state = readState(folder) ?? blankState(address);
  if (state.inode === "" || state.inode === inodeOf(folder)) return state;
  if (state.published) {
    const message = `This store is a copy of one that pushes to ${address.url}, so it takes a prefix of its own there. Its next push is a whole one.`;
    home.warn({ code: "config", message });
  }
  takeNewPrefix(state);
  return state;
}

export function saveState(home: Home, state: RemoteState): void {
  const folder = folderOf(home, state);
  makeFolder(folder, home.flush);
  state.inode = inodeOf(folder);
  const options = { flush: home.flush, staging: home.paths.staging };
  writeAtomically(join(folder, "state.json"), jsonLines.encode(state), options);
}

export function fileSignature(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.size}@${stats.mtimeMs}` : "";
}

/** Changes when there may be something to push. Take it before reading the session, never after. */
export const sessionSignature = (
  home: Home,
  id: string,
  tombstones: unknown[],
  mayHaveNotes = true,
): string =>
  `${stampedTranscript(home, id)?.stamp} ${mayHaveNotes ? fileSignature(home.paths.notes(id)) : ""} ${tombstones.length}`;

export const versionKey = (machine: string, id: string, index: number): string => `${machine}/${id}/${index}`;

/** Identifies a session on a remote by the last ranges of its transcript and its notes. */
export const versionDigest = (log: LogRange | undefined, notes?: LogRange): string =>
  sha256(`${log?.sha256} ${notes?.sha256} ${log?.about.outlives?.length ?? 0}`).slice(0, 16);
