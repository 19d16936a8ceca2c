/**
 * `sync.json`: which of the agents' files need not be opened. It says only that a file and its sessions'
 * transcripts were in step when they had these stamps. Where to read on from is in the transcripts, so
 * without it a sync takes longer and ends the same.
 */
import { readFileSync } from "node:fs";
import { errno, messageOf } from "../model/errors.js";
import { asObject } from "../model/json.js";
import { FORMATS } from "../model/records.js";
import { ifPresent, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { jsonLines, unseal } from "../storage/json-lines.js";
import { stampOf } from "./stamp.js";

/** Raise it when an importer learns to get more out of a file that it has read before. */
const VERSION = 1;

type Note = [stamp: string, sessions: [id: string, stamp: string][]];

export class Memo {
  readonly #home: Home;
  readonly #notes: Map<string, Note>;
  #indexed: boolean;
  #changed = false;

  constructor(home: Home) {
    this.#home = home;
    const line = ifPresent(() => readFileSync(home.paths.synced));
    const saved = asObject(line && unseal(line.subarray(0, -1)));
    this.#notes = new Map(saved.version === VERSION ? (saved.notes as [string, Note][]) : []);
    this.#indexed = saved.indexed === true;
  }

  /** Runs `index` if a file has been read since it last ran to its end. A search checks the index for itself. */
  indexOnce(index: () => void): void {
    if (this.#indexed || this.#notes.size === 0) return;
    index();
    [this.#indexed, this.#changed] = [true, true];
    this.save();
  }

  knows(path: string): boolean {
    return this.#notes.has(path);
  }

  /** The sessions that the file gave, if neither it nor they have changed since. */
  recall(path: string, stamp: string): string[] | undefined {
    const [then, sessions] = this.#notes.get(path) ?? [];
    if (then !== stamp || !sessions?.every(([id, was]) => this.#transcriptStamp(id) === was))
      return undefined;
    return sessions.flatMap(([id, was]) => (was === "" ? [] : [id]));
  }

  note(path: string, stamp: string, ids: string[]): void {
    this.#notes.set(path, [stamp, ids.map((id) => [id, this.#transcriptStamp(id)])]);
    [this.#indexed, this.#changed] = [false, true];
  }

  keepOnly(paths: Set<string>): void {
    for (const path of this.#notes.keys()) if (!paths.has(path)) this.#changed = this.#notes.delete(path);
  }

  save(): void {
    if (!this.#changed) return;
    this.#changed = false;
    const { synced, staging } = this.#home.paths;
    try {
      writeAtomically(
        synced,
        jsonLines.encode({ version: VERSION, indexed: this.#indexed, notes: [...this.#notes] }),
        {
          flush: false,
          staging,
        },
      );
    } catch (error) {
      if (errno(error) === undefined) throw error;
      this.#home.warn({
        code: "index",
        message: `Could not save ${synced}: ${messageOf(error)}. The next sync will take longer.`,
      });
    }
  }

  /** A transcript only grows, so its size shows a change within one tick of the clock. */
  #transcriptStamp(id: string): string {
    let stamp = "";
    for (const format of FORMATS) stamp ||= stampOf(this.#home.paths.transcript(id, format), 0);
    return stamp;
  }
}
