/** One import or one sync: what its files share, and how it gets past a bad one. */
import type { Reader } from "../agents/reader.js";
import type { Unknown } from "../agents/unknown.js";
import type { Settings } from "../config/settings.js";
import { type ErrorCode, errno, explained, TurnlogError } from "../model/errors.js";
import { loadFold } from "../sessions/fold.js";
import { lockSession } from "../sessions/session-lock.js";
import { findTranscript } from "../sessions/transcript.js";
import { keepingBlobs } from "../storage/blobs.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import type { Environment } from "../workspaces/environment.js";
import { deletedSessions } from "./deleted.js";
import type { DetectedFile } from "./detect.js";
import { Drift } from "./drift.js";
import { heal, isOutdated } from "./heal.js";
import { withUniqueId } from "./id-collisions.js";
import { importForeign, isImported, type Outcome, previewForeign } from "./import-foreign.js";
import { archiveMistaken } from "./mistaken.js";
import type { Importer } from "./pump.js";
import { type ForeignSource, idOf } from "./source.js";

export interface Failure {
  path: string;
  code: ErrorCode;
  message: string;
}

/** Gives the settings for a session that ran in `workdir`. Each session is imported by its own project's. */
export type SettingsSource = Pick<Environment, "importSettings">;

export class ImportRun {
  readonly failed: Failure[] = [];
  readonly dryRun: boolean;
  readonly #home: Home;
  /** The sessions that a dry run has counted. Another file of one of them is taken to add nothing. */
  readonly #previewed = new Set<string>();
  readonly #drift = new Drift();
  readonly #settingsSource: SettingsSource;
  /** By the sessions' folder. */
  readonly #settings = new Map<string | undefined, Settings>();
  readonly #deleted: (source: ForeignSource) => boolean;

  constructor(home: Home, settingsSource: SettingsSource, { dryRun = false } = {}) {
    this.dryRun = dryRun;
    this.#home = home;
    this.#settingsSource = settingsSource;
    this.#deleted = deletedSessions(home);
  }

  /**
   * Imports one session. A person who names it brings it back even if it was deleted. A hook does not, and
   * its agent is waiting.
   */
  async take(given: ForeignSource, by: "person" | "hook"): Promise<Outcome[]> {
    const source = await withUniqueId(this.#home, given);
    const how = by === "hook" ? { unwanted: this.#deleted, hurried: true } : {};
    const outcome = await this.#import(source, how);
    return outcome ? [outcome] : [];
  }

  /** Imports a file's sessions, which nobody named, but for those that were deleted. `whole` says that none failed or lacks a part. */
  async gather(
    found: ForeignSource | (DetectedFile & { kind: "database" }),
  ): Promise<{ outcomes: Outcome[]; whole: boolean }> {
    if (found.kind === "database") this.#drift.noteTables(found.source, found.unknownTables);
    const sources = found.kind === "database" ? found.sessions : [found];
    const outcomes: Outcome[] = [];
    let whole = true;
    for (const source of sources) {
      const done = await this.attempt(source.path, async () => {
        const outcome = isImported(this.#home, source)
          ? { id: idOf(source), added: 0, created: false }
          : await this.#import(source, { unwanted: this.#deleted });
        if (outcome) outcomes.push(outcome);
      });
      whole &&= done;
    }
    return { outcomes, whole: whole && !outcomes.some(({ lacking }) => lacking) };
  }

  async #importerFor(workdir: string | undefined): Promise<Importer> {
    const settings = this.#settings.get(workdir) ?? (await this.#settingsSource.importSettings(workdir));
    this.#settings.set(workdir, settings);
    return { home: this.#home, settings, drift: this.#drift, dryRun: this.dryRun };
  }

  async #import(
    source: ForeignSource,
    how: Parameters<typeof importForeign>[2],
  ): Promise<Outcome | undefined> {
    const importer = await this.#importerFor(source.identity.workdir);
    if (this.dryRun) {
      if (this.#previewed.has(idOf(source))) return undefined;
      this.#previewed.add(idOf(source));
      return previewForeign(importer, source, how);
    }
    const outcome = await importForeign(importer, source, how);
    if (outcome?.created && source.reader.mistakenFor) await archiveMistaken(this.#home, source);
    return outcome;
  }

  /** Corrects a session whose source may be gone. Gives whether it had been misread. */
  async correct(reader: Reader, id: string): Promise<boolean> {
    const home = this.#home;
    return holding(lockSession(home, id), async () => {
      const file = findTranscript(home, id);
      const fold = file && loadFold(home, file);
      if (!file || !fold || !isOutdated(fold, reader)) return false;
      const importer = await this.#importerFor(fold.state.workdir);
      return keepingBlobs(home, () => heal(importer, reader, file));
    });
  }

  /** Warns of what the readers did not know, and gives all of it. */
  reportUnknown(): Unknown[] {
    if (!this.dryRun) this.#drift.report(this.#home);
    return this.#drift.all();
  }

  /** Gives whether it worked. */
  async attempt(path: string, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      this.fail(path, error);
      return false;
    }
  }

  /** One bad file does not stop the rest, but a full disk would stop every one of them. */
  fail(path: string, thrown: unknown): void {
    // Agents move and delete their files at any moment. What is gone is not there to be imported.
    if (errno(thrown) === "ENOENT" && Object(thrown).path === path) return;
    // Data of a shape that no reader foresaw must not stop every later sync at the same file.
    const error =
      thrown instanceof TypeError || thrown instanceof RangeError
        ? new TurnlogError(
            "bad_input",
            `${path} could not be read (${thrown.message}). Please report this, with a sample.`,
          )
        : explained(thrown);
    if (!(error instanceof TurnlogError) || error.code === "disk_full") throw error;
    this.failed.push({ path, code: error.code, message: error.message });
  }
}
