/** What a store remembers of one remote. Losing it costs a new prefix and a whole upload, and no data. */
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { randomHex, sha256 } from "../model/hash.js";
import { asObject } from "../model/json.js";
import { stampedTranscript } from "../sessions/files.js";
import { ifPresent, makeFolder, namesIn, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { jsonLines, unseal } from "../storage/json-lines.js";
import type { Page, Range } from "./manifest.js";

const VERSION = 1;

export interface Address {
  /** A real path, or `s3://bucket/prefix`. */
  url: string;
  endpoint?: string;
}

/** A manifest of ours, and what was true of every object that it leads to. */
export interface Publication {
  manifest: Page;
  sha256: string;
  recipients: string[];
  /** The store's generation, which each scrub raises. */
  scrubs: number;
}

export interface RemoteState extends Address {
  version: number;
  /** The prefix that this store writes under. */
  machine: string;
  /** Of the folder that this is kept in. A copy of the store has another, and so takes a prefix of its own. */
  inode: string;
  published?: Publication;
  /** Saved just before the manifest is replaced, so that after a crash either one is known for ours. */
  proposed?: Publication & { adds: string[]; drops: string[] };
  /** Objects of ours that the published manifest does not lead to. */
  garbage: string[];
  /** Blobs that pushed logs refer to, and that were missing or damaged then. Each goes once it is back. */
  unsent?: string[];
  /** We have pushed a log that was rewritten here, so our own prefix may have something that the store lacks. */
  mustMergeOwn?: boolean;
  /** By session or ledger: how its files stood when the remote last had all of them, and under which prefix. */
  saved: Record<string, [signature: string, machine: string]>;
  /** By `versionKey`: what was merged, and into which session here, if any. */
  merged: Record<string, [digest: string, into: string]>;
  /** By prefix: the hash of a manifest that has nothing more to give. */
  pulled: Record<string, string>;
}

export const keyOf = ({ url, endpoint }: Address): string => sha256(`${url}\0${endpoint ?? ""}`).slice(0, 16);
export const folderOf = (home: Home, address: Address): string => join(home.paths.remotes, keyOf(address));

const inodeOf = (folder: string) => String(statSync(folder, { bigint: true, throwIfNoEntry: false })?.ino);

function readState(folder: string): RemoteState | undefined {
  const line = ifPresent(() => readFileSync(join(folder, "state.json")));
  const state = asObject(line && unseal(line.subarray(0, -1)));
  return state.version === VERSION ? (state as unknown as RemoteState) : undefined;
}

export const allStates = (home: Home): RemoteState[] =>
  namesIn(home.paths.remotes).flatMap((name) => readState(join(home.paths.remotes, name)) ?? []);

/** Leaves the old prefix to whoever else has it. Everything is pushed again, since nothing there can be relied on. */
export function takeNewPrefix(state: RemoteState): void {
  [state.published, state.proposed] = [undefined, undefined];
  Object.assign(state, { machine: randomHex(8), garbage: [], unsent: [], saved: {} });
}

export function loadState(home: Home, address: Address): RemoteState {
  const folder = folderOf(home, address);
  const blank = { machine: randomHex(8), inode: "", garbage: [], saved: {}, merged: {}, pulled: {} };
  const state: RemoteState = readState(folder) ?? { version: VERSION, ...address, ...blank };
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

/** Of a session on a remote, from the last ranges of its logs. */
export const versionDigest = (log: Range | undefined, notes?: Range): string =>
  sha256(`${log?.sha256} ${notes?.sha256} ${log?.about.outlives?.length ?? 0}`).slice(0, 16);
