/**
 * `sync.jsonl`: which of the agents' files need not be opened. It says only that a file and its sessions'
 * transcripts were in step when they had these stamps. Where to read on from is in the transcripts, so
 * without it, or any line of it, a sync takes longer and ends the same.
 *
 * Saving adds a line with what is new. Once most of the file is out of date, it is written afresh.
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

/** Raise it when the form of a note changes. A reader's own version is part of each stamp. */
const VERSION = 1;
const NOTES_A_LINE = 500;

/** The file's stamp, then the id and the stamp of each of its sessions, in one string, which is smallest. */
type Stamps = string;
const BETWEEN = "|";

export class SyncCache {
  /** Each transcript's stamp when it was last looked at, by its session's id. */
  readonly stamps = new Map<string, string>();
  readonly #home: Home;
  readonly #dryRun: boolean;
  readonly #notes = new Map<string, Stamps>();
  readonly #unsaved: [path: string, Stamps][] = [];
  /** How many notes and lines the file has. Infinite if it must be written afresh. */
  #weight = Number.POSITIVE_INFINITY;
  #indexed = false;
  #changed = false;

  /** In a dry run, nothing is saved. */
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

  /** Whether a file has been read since the index was last brought up to date. A search checks that for itself. */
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

  /** The sessions that the file gave, if neither it nor they have changed since. */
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

  /** Whether the file has nothing new: it has not changed, and its sessions are here, even if packed or renamed since. */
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
      this.#home.warn({
        code: "index",
        message: `Could not save ${synced}: ${messageOf(error)}. The next sync will take longer.`,
      });
    }
  }

  #transcriptStamp(id: string): string {
    const stamp = stampedTranscript(this.#home, id)?.stamp ?? "";
    this.stamps.set(id, stamp);
    return stamp;
  }
}
