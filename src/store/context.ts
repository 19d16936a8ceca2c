/** What every operation on a store starts from. */

import { resolve } from "node:path";
import { Catalog } from "../catalog/catalog.js";
import { type ConfigSources, everyPattern, type Layer, mergeLayers, readLayers } from "../config/layers.js";
import { type Places, places } from "../config/places.js";
import type { Env, Settings } from "../config/settings.js";
import { explained, TurnlogError, type Warning } from "../model/errors.js";
import type { SecretFinder } from "../redaction/secrets.js";
import type { Home } from "../storage/home.js";
import { layout } from "../storage/layout.js";
import { configSources } from "../workspaces/config-sources.js";
import { workspaceRoot } from "../workspaces/root.js";

export interface StoreOptions {
  /** The store's folder. By default `TURNLOG_HOME`, else the platform's data folder. */
  home?: string;
  /** Where settings are read from, in place of `process.env`. */
  env?: Env;
  /** What relative paths and "this workspace" start from, in place of `process.cwd()`. */
  cwd?: string;
  /** `disk`, the default, survives a power cut. `process` survives any crash of the program, and is faster. */
  durability?: "disk" | "process";
  /** What a config file that cannot be read does: `fail`, the default, or `warn` and go on with the defaults. */
  badSettings?: "fail" | "warn";
  /** Hears of damage and the like. By default they become process warnings. */
  onWarning?(warning: Warning): void;
  /** Hears how a long job is getting on. */
  onProgress?(progress: { task: string; done: number; total: number }): void;
}

export class Context {
  readonly home: Home;
  readonly env: Env;
  readonly cwd: string;
  readonly places: Places;
  readonly catalog: Catalog;
  /** The sessions that this process has open. */
  readonly sessions = new Set<{ close(): Promise<void> }>();
  closed = false;
  readonly #onProgress: StoreOptions["onProgress"];
  readonly #badSettings: StoreOptions["badSettings"];
  readonly #layers = new Map<string, Promise<Layer[]>>();

  constructor(options: StoreOptions) {
    const { durability = "disk" } = options;
    if (durability !== "disk" && durability !== "process") {
      throw new TurnlogError("bad_usage", '"durability" must be "disk" or "process".');
    }
    this.env = options.env ?? process.env;
    this.cwd = resolve(options.cwd ?? ".");
    this.places = places(this.env, process.platform, options.home && this.path(options.home));
    this.home = {
      paths: layout(this.places.store),
      flush: durability === "disk",
      now: () => new Date(),
      warn:
        options.onWarning ??
        (({ message, code }) => process.emitWarning(message, { type: "TurnlogWarning", code })),
    };
    this.catalog = new Catalog(this.home);
    this.#onProgress = options.onProgress;
    this.#badSettings = options.badSettings;
  }

  checkOpen(): void {
    if (this.closed) throw new TurnlogError("closed", "The store has been closed. Open it again.");
  }

  path(given = "."): string {
    return resolve(this.cwd, given);
  }

  /** The root of the workspace that a folder is in. */
  rootOf(folder?: string): string {
    return workspaceRoot(this.path(folder), this.places.userHome);
  }

  configSources(root = this.rootOf()): ConfigSources {
    return configSources(this.places, root, this.env, this.cwd);
  }

  /** The layers of settings for a folder. They are kept for each workspace, once they have been read whole. */
  async layers(folder?: string): Promise<Layer[]> {
    const root = this.rootOf(folder);
    const layers = this.#layers.get(root) ?? this.#readLayers(root);
    this.#layers.set(root, layers);
    return layers.catch((error) => {
      this.#layers.delete(root);
      throw error;
    });
  }

  async settings(folder?: string): Promise<Settings> {
    return mergeLayers(await this.layers(folder));
  }

  async secretFinder(): Promise<SecretFinder> {
    return (await import("../redaction/secrets.js")).secretFinder(await this.redactPatterns());
  }

  async redactPatterns(): Promise<string[]> {
    return everyPattern(await this.layers());
  }

  progress(task: string): (done: number, total: number) => void {
    return (done, total) => this.#onProgress?.({ task, done, total });
  }

  async #readLayers(root: string): Promise<Layer[]> {
    try {
      return await readLayers(this.configSources(root), this.home.warn);
    } catch (thrown) {
      const error = explained(thrown);
      if (this.#badSettings !== "warn" || !(error instanceof TurnlogError)) throw error;
      this.home.warn({ code: "config", message: `${error.message} The default settings are used for now.` });
      return [];
    }
  }
}
