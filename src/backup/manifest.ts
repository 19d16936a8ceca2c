/**
 * What a machine says of its packs. docs/backup.md has the layout.
 *
 * The manifest lists the newest packs, and names a page of earlier ones, which names the page before it. So a
 * push rewrites a few kilobytes however long the history is, and the manifest's hash vouches for all of it.
 */
import type { Format } from "../model/records.js";
import type { StoreRecord } from "../storage/store-log.js";

const REMOTE_FORMAT = 2;

export const LIMITS = {
  machines: 1000,
  pages: 100_000,
  pageBytes: 64 * 2 ** 20,
  packBytes: 2 ** 30,
  logBytes: 16 * 2 ** 30,
};

/** The one folder in a remote. It has a folder for each machine, named by its id. */
export const MACHINES = "machines";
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
export interface Range {
  kind: "transcript" | "notes" | "ledger";
  id: string;
  format: Format;
  from: number;
  to: number;
  /** Of the whole log up to `to`. */
  sha256: string;
  /** Each of these has a piece of it, in order. */
  packs: string[];
  time: string;
  about: About;
}

type WithoutSeq<T> = T extends unknown ? Omit<T, "seq"> : never;

/** The records of `store.log` that travel. */
export type SharedFact = WithoutSeq<Extract<StoreRecord, { type: "experience" | "forgotten" | "tombstone" }>>;

export interface Page {
  format: number;
  /** The machine's name, for people. */
  machine: string;
  earlier?: ObjectRef;
  packs: PackRef[];
  ranges: Range[];
  facts: SharedFact[];
}

export const emptyPage = (machine: string, earlier?: ObjectRef): Page => ({
  format: REMOTE_FORMAT,
  machine,
  earlier,
  packs: [],
  ranges: [],
  facts: [],
});

/** The name of a range's pieces, in their packs. */
export const entryName = ({ kind, id, from }: Pick<Range, "kind" | "id" | "from">): string =>
  `${kind}/${id}/${from}`;

export const factKey = ({ type, id }: SharedFact): string => `${type} ${id}`;
