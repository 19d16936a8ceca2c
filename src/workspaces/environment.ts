/** A store's location, and the working folder, environment variables and settings of its operations. */
import { isAbsolute, resolve } from "node:path";
import {
  allRedactPatterns,
  type ConfigSources,
  type GivenSettings,
  givenLayers,
  type Layer,
  mergeLayers,
  readProjectLayers,
  readUserLayers,
  type UserLayers,
} from "../config/layers.js";
import { type Places, places } from "../config/places.js";
import type { Env, Settings } from "../config/settings.js";
import { expectedError, TurnlogError, type Warning } from "../model/errors.js";
import {
  boolean,
  callback,
  choice,
  type MaskOptions,
  type OptionsOf,
  object,
  text,
} from "../model/options.js";
import type { Summary } from "../model/summary.js";
import type { SecretFinder } from "../model/text.js";
import type { Home } from "../storage/home.js";
import { configFiles, layout, workspaceLayout } from "../storage/layout.js";
import { workspaceRoot } from "./root.js";

export const STORE_OPTIONS = {
  /** The store's folder. By default `TURNLOG_HOME`, else the platform's data folder. */
  home: text(),
  /** The environment variables to read, in place of `process.env`. */
  env: object<Env>(),
  /** The base for relative paths and for finding the current workspace. By default `process.cwd()`. */
  cwd: text(),
  /** `disk`, the default, survives a power cut. `process` survives a crash of the program, and is faster. */
  durability: choice(["disk", "process"]),
  /** Settings that override every config file and environment variable. */
  settings: object<GivenSettings>(),
  /**
   * How a session may be named. By default: by its full name, its id or a prefix of its id. `true` allows no
   * prefix at all, and `false` also allows a prefix of the name.
   */
  exact: boolean(),
  /**
   * How to handle an unreadable config file: `fail`, or `warn` and continue without it. By default the user's
   * file fails every call, and a project's file fails only the calls on that project's sessions.
   */
  badSettings: choice(["fail", "warn"]),
  /** The default of `mask` for searches, and for reading records, notes, artifacts, patches and blame. */
  mask: boolean(),
  /** Masks apparent secrets in the titles and prompts that results quote. */
  maskTitles: boolean(),
  /** Receives warnings, such as reports of damage. By default they become process warnings. */
  onWarning: callback<(warning: Warning) => void>(),
  /** Asks for a remote's passphrase, if `TURNLOG_PASSPHRASE` is unset. `isNew` means the user chooses it. */
  askPassphrase: callback<(request: { remote: string; isNew: boolean }) => Promise<string>>(),
  /** Receives the progress of long operations. */
  onProgress: callback<(progress: { task: string; done: number; total: number }) => void>(),
};
export type StoreOptions = OptionsOf<typeof STORE_OPTIONS>;

export class Environment {
  readonly home: Home;
  readonly env: Env;
  readonly cwd: string;
  readonly places: Places;
  readonly options: StoreOptions;
  /** The only scope (one tenant's part of the store) that can be reached from here, if there is one. */
  readonly scope: string | undefined;
  readonly #shared: { closed: boolean; warned: Set<string>; userLayers?: Promise<UserLayers> };
  /** Each project's layers (the settings from one source each), by root. A failed read is not cached. */
  readonly #projectLayers: Map<string, Promise<Layer[]>>;

  /**
   * With `part`, creates a view of the environment `part.of` that is limited to one scope. The view shares
   * that environment's store and caches, and is closed when that environment is.
   */
  constructor(options: StoreOptions, part?: { of: Environment; scope: string }) {
    const whole = part?.of;
    this.scope = part?.scope;
    this.options = { ...options };
    this.#shared = whole ? whole.#shared : { closed: false, warned: new Set() };
    this.#projectLayers = whole ? whole.#projectLayers : new Map();
    const { durability = "disk" } = options;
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
    this.#shared.closed = true;
  }

  /** Emits each distinct warning once, so that a server does not repeat it on every request. */
  warnOnce(warning: Warning): void {
    if (!this.#shared.warned.has(warning.message)) this.home.warn(warning);
    this.#shared.warned.add(warning.message);
  }

  checkOpen(): void {
    if (this.#shared.closed) throw new TurnlogError("closed", "The store has been closed. Open it again.");
  }

  path(given = "."): string {
    if (typeof given !== "string") throw new TurnlogError("bad_usage", "A path must be one string.");
    return resolve(this.cwd, given);
  }

  /** Returns the root of the workspace that contains `folder`. */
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

  /** Returns the user's settings, without any project's. For one session, use `sessionSettings` instead. */
  async settings(): Promise<Settings> {
    return mergeLayers(await this.#layersWith([]));
  }

  /** Returns the settings from each source for the project that contains `folder`, lowest priority first. */
  async projectLayers(folder?: string): Promise<Layer[]> {
    return this.#layersWith(await this.#readProject(folder, this.options.badSettings ?? "fail"));
  }

  /** Returns the settings for a session that runs in `folder`. Its `given` settings override all others. */
  async sessionSettings(folder?: string, given?: GivenSettings): Promise<Settings> {
    const layers = await this.projectLayers(folder);
    return mergeLayers([...layers, ...(await givenLayers(given, this.home.warn))]);
  }

  /**
   * Returns a stored session's settings. If the session has no local folder, returns only the user's settings
   * or, for a session in a scope, the current project's.
   */
  storedSettings({ workdir, scope }: Pick<Summary, "workdir" | "scope">): Promise<Settings> {
    if (isLocalPath(workdir)) return this.sessionSettings(workdir);
    return scope === null ? this.settings() : this.sessionSettings();
  }

  /** Returns the settings for importing a session from `workdir`. A broken project config only warns. */
  async importSettings(workdir: string | null | undefined): Promise<Settings> {
    const project = isLocalPath(workdir) ? await this.#readProject(workdir, "warn") : [];
    return mergeLayers(await this.#layersWith(project));
  }

  /** Throws on invalid user settings. Invalid project settings only warn, unless `badSettings` is `fail`. */
  async checkSettings(): Promise<void> {
    await this.settings();
    await this.#readProject(undefined, this.options.badSettings ?? "warn");
  }

  /**
   * Returns a secret finder for masking output, with the user's patterns and the project's. A scrub, which
   * removes secrets for good, uses `userPatterns` instead, so that a project cannot choose what is removed.
   */
  async secretFinder(folder?: string): Promise<SecretFinder> {
    return (await import("../secrets/secrets.js")).secretFinder(await this.redactPatterns(folder));
  }

  /** Returns the user's masking patterns, and the valid patterns of the project that contains `folder`. */
  async redactPatterns(folder?: string): Promise<string[]> {
    const project = await this.#readProject(folder, "warn");
    const usable: string[] = [];
    for (const pattern of allRedactPatterns(project)) {
      const { patternFinder } = await import("../secrets/patterns.js");
      if (await this.#orWarn(undefined, async () => patternFinder([pattern]))) usable.push(pattern);
    }
    return [...new Set([...(await this.userPatterns()), ...usable])];
  }

  /** Returns the masking patterns from the user's own settings. */
  async userPatterns(): Promise<string[]> {
    return allRedactPatterns(await this.#layersWith([]));
  }

  progress(task: string): (done: number, total: number) => void {
    return (done, total) => this.options.onProgress?.({ task, done, total });
  }

  /** Returns the settings from each of the user's sources, with `project`'s inserted at their priority. */
  async #layersWith(project: Layer[]): Promise<Layer[]> {
    this.#shared.userLayers ??= this.#readUser();
    try {
      const { belowProject, aboveProject } = await this.#shared.userLayers;
      return [...belowProject, ...project, ...aboveProject];
    } catch (error) {
      this.#shared.userLayers = undefined;
      throw error;
    }
  }

  async #readUser(): Promise<UserLayers> {
    const read = () => readUserLayers(this.configSources(), this.home.warn);
    const { belowProject, aboveProject } = await (this.options.badSettings === "warn"
      ? this.#orWarn({ belowProject: [], aboveProject: [] }, read)
      : read());
    const given = await givenLayers(this.options.settings, this.home.warn);
    return { belowProject, aboveProject: [...aboveProject, ...given] };
  }

  #readProject(folder: string | undefined, ifBroken: "fail" | "warn"): Promise<Layer[]> {
    const read = async () => {
      const root = this.rootOf(folder);
      const layers =
        this.#projectLayers.get(root) ?? readProjectLayers(this.configSources(root), this.home.warn);
      this.#projectLayers.set(root, layers);
      return layers.catch((error) => {
        this.#projectLayers.delete(root);
        throw error;
      });
    };
    return ifBroken === "warn" ? this.#orWarn([], read) : read();
  }

  async #orWarn<T>(fallback: T, read: () => Promise<T>): Promise<T> {
    try {
      return await read();
    } catch (thrown) {
      const { message } = expectedError(thrown);
      this.warnOnce({ code: "config", message: `${message} Those settings are left out for now.` });
      return fallback;
    }
  }
}

/** Rejects a path from another operating system, which would otherwise resolve relative to the cwd. */
const isLocalPath = (workdir: string | null | undefined): workdir is string =>
  typeof workdir === "string" && isAbsolute(workdir) && !workdir.includes("\0");

/** Like `secretFinder`, but skips an invalid pattern with a warning, so it cannot stop an undo or backup. */
export async function lenientFinder(environment: Environment, folder?: string): Promise<SecretFinder> {
  const { secretFinder } = await import("../secrets/secrets.js");
  const valid: string[] = [];
  for (const pattern of await environment.redactPatterns(folder)) {
    try {
      (await import("../secrets/patterns.js")).patternFinder([pattern]);
      valid.push(pattern);
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      environment.warnOnce({ code: "config", message: error.message });
    }
  }
  return secretFinder(valid);
}

/**
 * Returns a secret finder if the call or the store asks for masking. The finder includes the patterns of the
 * project that contains `folder`.
 */
export async function finderIfMasking(
  environment: Environment,
  { mask = environment.options.mask }: MaskOptions,
  folder?: string,
): Promise<SecretFinder | undefined> {
  return mask ? lenientFinder(environment, folder) : undefined;
}
