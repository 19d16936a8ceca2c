/** Where a store is, and the folder, variables and settings that an operation on it runs with. */

import { resolve } from "node:path";
import {
  type ConfigSources,
  everyPattern,
  type GivenSettings,
  givenLayers,
  type Layer,
  mergeLayers,
  readLayers,
} from "../config/layers.js";
import { type Places, places } from "../config/places.js";
import type { Env, Settings } from "../config/settings.js";
import { explained, TurnlogError, type Warning } from "../model/errors.js";
import type { SecretFinder } from "../redaction/secrets.js";
import type { Home } from "../storage/home.js";
import { configFiles, layout, workspaceLayout } from "../storage/layout.js";
import { workspaceRoot } from "./root.js";

export interface StoreOptions {
  /** The store's folder. By default `TURNLOG_HOME`, else the platform's data folder. */
  home?: string;
  /** Where settings are read from, in place of `process.env`. */
  env?: Env;
  /** What relative paths and "this workspace" start from, in place of `process.cwd()`. */
  cwd?: string;
  /** `disk`, the default, survives a power cut. `process` survives any crash of the program, and is faster. */
  durability?: "disk" | "process";
  /** They come before those of any file or variable. */
  settings?: GivenSettings;
  /** By default a session is found only by its whole id or name. With `false`, a unique start will do, as in the command. */
  exact?: boolean;
  /** What a config file that cannot be read does: `fail`, the default, or `warn` and go on with the defaults. */
  badSettings?: "fail" | "warn";
  /** The default of `mask` for the calls that read records, notes, artifacts, patches and blame, and for a search. */
  mask?: boolean;
  /** Masks what looks like a secret in the titles and prompts that results quote. */
  maskTitles?: boolean;
  /** Hears of damage and the like. By default they become process warnings. */
  onWarning?(warning: Warning): void;
  /** Hears how a long job is getting on. */
  onProgress?(progress: { task: string; done: number; total: number }): void;
}

export class Environment {
  readonly home: Home;
  readonly env: Env;
  readonly cwd: string;
  readonly places: Places;
  readonly options: StoreOptions;
  readonly #life: { closed: boolean; warned: Set<string> };
  readonly #layers: Map<string, Promise<Layer[]>>;

  /** With `whole`, this is a view of that store, and is closed when that is. */
  constructor(options: StoreOptions, whole?: Environment) {
    this.options = { ...options };
    this.#life = whole ? whole.#life : { closed: false, warned: new Set() };
    this.#layers = whole ? whole.#layers : new Map();
    const { durability = "disk" } = options;
    if (durability !== "disk" && durability !== "process") {
      throw new TurnlogError("bad_usage", '"durability" must be "disk" or "process".');
    }
    this.env = options.env ?? process.env;
    this.cwd = whole?.cwd ?? resolve(options.cwd ?? ".");
    this.places =
      whole?.places ?? places(this.env, process.platform, options.home && this.path(options.home));
    this.home = whole?.home ?? {
      paths: layout(this.places.store),
      flush: durability === "disk",
      now: () => new Date(),
      warn:
        options.onWarning ??
        (({ message, code }) => process.emitWarning(message, { type: "TurnlogWarning", code })),
    };
  }

  markClosed(): void {
    this.#life.closed = true;
  }

  /** For a mistake in the program, which a server would otherwise hear of with every request. */
  warnOnce(warning: Warning): void {
    if (!this.#life.warned.has(warning.message)) this.home.warn(warning);
    this.#life.warned.add(warning.message);
  }

  checkOpen(): void {
    if (this.#life.closed) throw new TurnlogError("closed", "The store has been closed. Open it again.");
  }

  path(given = "."): string {
    return resolve(this.cwd, given);
  }

  /** The root of the workspace that a folder is in. */
  rootOf(folder?: string): string {
    return workspaceRoot(this.path(folder), this.places.userHome);
  }

  configSources(root = this.rootOf()): ConfigSources {
    const overlay = this.env.TURNLOG_CONFIG_DIR;
    return {
      user: configFiles(this.places.config),
      project: [...configFiles(root), ...configFiles(workspaceLayout(root).folder)],
      overlay: overlay ? configFiles(this.path(overlay)) : [],
      env: this.env,
    };
  }

  /** The layers of settings for a folder. They are kept for each workspace, once they have been read whole. */
  async layers(folder?: string): Promise<Layer[]> {
    const root = this.rootOf(folder);
    const layers = this.#layers.get(root) ?? this.#allLayers(root);
    this.#layers.set(root, layers);
    return layers.catch((error) => {
      this.#layers.delete(root);
      throw error;
    });
  }

  /** `given` are one session's own, and come before all others. */
  async settings(folder?: string, given?: GivenSettings): Promise<Settings> {
    return mergeLayers([...(await this.layers(folder)), ...(await givenLayers(given, this.home.warn))]);
  }

  async secretFinder(): Promise<SecretFinder> {
    return (await import("../redaction/secrets.js")).secretFinder(await this.redactPatterns());
  }

  async redactPatterns(): Promise<string[]> {
    return everyPattern(await this.layers());
  }

  progress(task: string): (done: number, total: number) => void {
    return (done, total) => this.options.onProgress?.({ task, done, total });
  }

  async #allLayers(root: string): Promise<Layer[]> {
    return [...(await this.#readLayers(root)), ...(await givenLayers(this.options.settings, this.home.warn))];
  }

  async #readLayers(root: string): Promise<Layer[]> {
    try {
      return await readLayers(this.configSources(root), this.home.warn);
    } catch (thrown) {
      const error = explained(thrown);
      if (this.options.badSettings !== "warn" || !(error instanceof TurnlogError)) throw error;
      this.home.warn({ code: "config", message: `${error.message} The default settings are used for now.` });
      return [];
    }
  }
}
