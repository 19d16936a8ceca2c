/**
 * What a machine says of its packs. docs/format.md has the layout.
 *
 * The manifest lists the newest packs, and names a page of earlier ones, which names the page before it. So a
 * push rewrites a few kilobytes however long the history is, and the manifest's hash vouches for all of it.
 */
import { sha256 } from "../../../model/ids.js";
import type { Format } from "../../../model/records.js";
import type { Fingerprint } from "../../../secrets/fingerprints.js";
import type { StoreRecord } from "../../../storage/store-log.js";

export const REMOTE_FORMAT = 3;

export const REMOTE_LIMITS = {
  machines: 1000,
  pages: 100_000,
  pageBytes: 64 * 2 ** 20,
  packBytes: 2 ** 30,
  logBytes: 16 * 2 ** 30,
};

/** This folder of a remote has a folder for each machine, called its prefix. */
export const MACHINES = "machines";
/** This folder has the remote's keys, each wrapped by a passphrase. */
export const KEYS = "keys";
export const KEY_FILE = /^[0-9a-f]{16}\.age$/;
export const MACHINE_ID = /^[0-9a-f]{16}$/;

/** An immutable object beside the manifest. Its size and hash are of the bytes as stored, encrypted or not. */
export interface ObjectRef {
  name: string;
  bytes: number;
  sha256: string;
}

export interface PackRef extends ObjectRef {
  blobs: string[];
}

/** What a pull must know of a log before it fetches any of it. */
export interface About {
  /** A session's folder, or a ledger's workspace. */
  workdir?: string;
  source?: string;
  profile?: string;
  group?: string;
  archived?: boolean;
  parentId?: string;
  createdAt?: string;
  updatedAt?: string;
  models?: string[];
  branches?: string[];
  /** Whose session it is, if the machine that pushed it had pulled it. */
  machine?: string;
  /** The tombstones that cover it, and that its machine knew of. It was brought back since. */
  outlives?: string[];
  /** It is a fork, so a pull takes it after the others. */
  fork?: boolean;
}

/** Bytes `from` up to `to` of a log. A range from 0 begins the log again, as after a repair or a conversion. */
export interface LogRange {
  kind: "transcript" | "notes" | "ledger";
  id: string;
  format: Format;
  from: number;
  to: number;
  /** Of the whole log up to `to`. */
  sha256: string;
  /** Each of these has a piece of it, in order. */
  packs: string[];
  /** The name of those pieces, if it is not the usual one. A rewrite puts several versions of a log in one pack. */
  entry?: string;
  time: string;
  about: About;
}

type WithoutSeq<T> = T extends unknown ? Omit<T, "seq"> : never;

/** The records of `store.log` that travel, and the fingerprints of scrubbed secrets. */
export type SharedFact =
  | WithoutSeq<Extract<StoreRecord, { type: "experience" | "forgotten" | "tombstone" }>>
  | { type: "fingerprint"; id: string; fingerprint: Fingerprint };

export interface ManifestPage {
  format: number;
  /** The machine's name, for people. */
  machine: string;
  /** Rises with each manifest that the machine publishes, so that a rollback shows. */
  revision?: number;
  /** The prefixes that this machine has taken over. */
  absorbed?: string[];
  earlier?: ObjectRef;
  packs: PackRef[];
  ranges: LogRange[];
  facts: SharedFact[];
}

export const emptyPage = (machine: string, earlier?: ObjectRef): ManifestPage => ({
  format: REMOTE_FORMAT,
  machine,
  earlier,
  packs: [],
  ranges: [],
  facts: [],
});

/** The name of a range's pieces, in their packs. */
export const entryName = ({ kind, id, from }: Pick<LogRange, "kind" | "id" | "from">): string =>
  `${kind}/${id}/${from}`;

export const factKey = ({ type, id }: SharedFact): string => `${type} ${id}`;

export const fingerprintFact = (fingerprint: Fingerprint): SharedFact => ({
  type: "fingerprint",
  id: sha256(`${fingerprint.hash} ${fingerprint.cut}`).slice(0, 32),
  fingerprint,
});
