/** One import or one sync: what its files share, and how it gets past a bad one. */
import type { Settings } from "../config/settings.js";
import { type ErrorCode, errno, explained, TurnlogError } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import { deletedSessions } from "./deleted.js";
import { type ForeignSource, idOf } from "./detect.js";
import { withUniqueId } from "./id-collisions.js";
import { importForeign, isImported, type Outcome } from "./import-foreign.js";

export interface Failure {
  path: string;
  code: ErrorCode;
  message: string;
}

export class ImportRun {
  readonly failed: Failure[] = [];
  readonly #home: Home;
  readonly #settings: Settings;
  readonly #deleted: (source: ForeignSource) => boolean;

  constructor(home: Home, settings: Settings) {
    this.#home = home;
    this.#settings = settings;
    this.#deleted = deletedSessions(home);
  }

  /**
   * Imports one session. A person who names it brings it back even if it was deleted. A hook does not, and
   * its agent is waiting.
   */
  async take(given: ForeignSource, by: "person" | "hook"): Promise<Outcome[]> {
    const source = await withUniqueId(this.#home, given);
    const how = by === "hook" ? { unwanted: this.#deleted, hurried: true } : {};
    const outcome = await importForeign(this.#home, this.#settings, source, how);
    return outcome ? [outcome] : [];
  }

  /** Imports sessions that nobody named, but for those that were deleted. `whole` says that none failed. */
  async gather(sources: ForeignSource[]): Promise<{ outcomes: Outcome[]; whole: boolean }> {
    const outcomes: Outcome[] = [];
    let whole = true;
    for (const source of sources) {
      const done = await this.attempt(source.path, async () => {
        const outcome = isImported(this.#home, source)
          ? { id: idOf(source), added: 0, created: false }
          : await importForeign(this.#home, this.#settings, source, { unwanted: this.#deleted });
        if (outcome) outcomes.push(outcome);
      });
      whole &&= done;
    }
    return { outcomes, whole };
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
