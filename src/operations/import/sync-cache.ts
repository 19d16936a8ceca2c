/**
 * `sync.jsonl` caches which agent files a sync can skip. It records the stamps (file change markers) that a
 * file and its sessions' transcripts had when last in sync. Read positions are kept in the transcripts, so
 * losing any of the cache only slows a sync. Saving appends to the file, or rewrites it if most of its
 * entries are stale.
 */

import { appendFileSync } from "node:fs";
import { errno, messageOf } from "../../model/errors.js";
import { asObject } from "../../model/json.js";
import { stampedTranscript } from "../../sessions/files.js";
import { viewing } from "../../storage/file-view.js";
import { FILE_MODE, ifPresent, writeAtomically } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import { jsonLines, unseal } from "../../storage/json-lines.js";
import { fileLines } from "../../storage/lines.js";

/** Raise it when the format of a cache entry changes. Each reader's own version is part of the stamps. */
const VERSION = 1;
const NOTES_A_LINE = 500;

/** A file's stamp, then the id and stamp of each of its sessions, joined into one string to save space. */
type Stamps = string;
const BETWEEN = "|";

export class SyncCache {
  /** Each transcript's stamp when it was last checked, by session id. */
  readonly stamps = new Map<string, string>();
  readonly #home: Home;
  readonly #dryRun: boolean;
  readonly #notes = new Map<string, Stamps>();
  readonly #unsaved: [path: string, Stamps][] = [];
  /** The number of entries plus lines in the cache file. Infinite if the file must be rewritten. */
  #weight = Number.POSITIVE_INFINITY;
  #indexed = false;
  #changed = false;

  constructor(home: Home, { dryRun = false } = {}) {
    this.#dryRun = dryRun;
    this.#home = home;
    ifPresent(() =>
      viewing(home.paths.synced, (view) => {
        this.#weight = 0;
        for (const { bytes, terminated } of fileLines(view)) {
          const line = asObject(terminated && bytes && unseal(bytes));
          const notes = line.version === VERSION ? (line.notes as [string, Stamps][]) : undefined;
          for (const [path, note] of notes ?? []) this.#notes.set(path, note);
          this.#weight += 1 + (notes?.length ?? Number.POSITIVE_INFINITY);
          this.#indexed = line.indexed === true;
        }
      }),
    );
  }

  /** Whether a file has been imported since a sync last updated the index. Searches do their own check. */
  get awaitsIndex(): boolean {
    return !this.#indexed && this.#notes.size > 0;
  }

  noteIndexed(): void {
    this.#indexed = true;
    this.#changed = true;
    this.save();
  }

  knows(path: string): boolean {
    return this.#notes.has(path);
  }

  /** Returns the ids of the file's sessions, if neither the file nor their transcripts have changed. */
  recall(path: string, stamp: string): string[] | undefined {
    const [then, ...sessions] = this.#notes.get(path)?.split(BETWEEN) ?? [];
    if (then !== stamp) return undefined;
    const ids: string[] = [];
    for (let at = 0; at < sessions.length; at += 2) {
      const id = sessions[at] ?? "";
      const was = sessions[at + 1];
      if (this.#transcriptStamp(id) !== was) return undefined;
      if (was !== "") ids.push(id);
    }
    return ids;
  }

  /** Whether the file is unchanged and its sessions still exist, even if packed or renamed since. */
  isRead(path: string, stamp: string): boolean {
    const [then, ...sessions] = this.#notes.get(path)?.split(BETWEEN) ?? [];
    const isLost = (id: string, at: number) =>
      at % 2 === 0 && sessions[at + 1] !== "" && this.#transcriptStamp(id) === "";
    return then === stamp && !sessions.some(isLost);
  }

  note(path: string, stamp: string, ids: string[]): void {
    const note = [stamp, ...ids.flatMap((id) => [id, this.#transcriptStamp(id)])].join(BETWEEN);
    this.#notes.set(path, note);
    this.#indexed = false;
    this.#changed = true;
    if (this.#unsaved.push([path, note]) >= NOTES_A_LINE) this.save();
  }

  keepOnly(paths: Set<string>): void {
    for (const path of this.#notes.keys()) {
      if (paths.has(path)) continue;
      this.#notes.delete(path);
      this.#weight = Number.POSITIVE_INFINITY;
      this.#changed = true;
    }
  }

  save(): void {
    if (!this.#changed || this.#dryRun) return;
    this.#changed = false;
    const { synced, staging } = this.#home.paths;
    const afresh = this.#weight > 2 * this.#notes.size + NOTES_A_LINE;
    const unsaved = this.#unsaved.splice(0);
    const notes = afresh ? [...this.#notes] : unsaved;
    const lines: Buffer[] = [];
    const weight = (afresh ? 0 : this.#weight) + notes.length;
    do {
      const line = { version: VERSION, indexed: this.#indexed, notes: notes.splice(0, NOTES_A_LINE) };
      lines.push(jsonLines.encode(line));
    } while (notes.length > 0);
    try {
      if (afresh) writeAtomically(synced, Buffer.concat(lines), { flush: false, staging });
      else appendFileSync(synced, Buffer.concat(lines), { mode: FILE_MODE });
      this.#weight = weight + lines.length;
    } catch (error) {
      if (errno(error) === undefined) throw error;
      this.#weight = Number.POSITIVE_INFINITY;
      const message = `Could not save ${synced}: ${messageOf(error)}. The next sync will take longer.`;
      this.#home.warn({ code: "index", message });
    }
  }

  #transcriptStamp(id: string): string {
    const stamp = stampedTranscript(this.#home, id)?.stamp ?? "";
    this.stamps.set(id, stamp);
    return stamp;
  }
}
