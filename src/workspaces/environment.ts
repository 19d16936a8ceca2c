/** Where a store is, and the folder, variables and settings that an operation on it runs with. */
import { isAbsolute, resolve } from "node:path";
import {
  type ConfigSources,
  everyPattern,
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
  /** Where settings are read from, in place of `process.env`. */
  env: object<Env>(),
  /** What relative paths and "this workspace" start from, in place of `process.cwd()`. */
  cwd: text(),
  /** `disk`, the default, survives a power cut. `process` survives any crash of the program, and is faster. */
  durability: choice(["disk", "process"]),
  /** They come before those of any file or variable. */
  settings: object<GivenSettings>(),
  /** By default a session is found by its whole name, or the start of its id. `true` takes no start, and `false` a name's too. */
  exact: boolean(),
  /**
   * What a config file that cannot be read does: `fail`, or `warn` and go on without it. By default the user's
   * file fails, and a project's file fails only the calls on that project's own sessions.
   */
  badSettings: choice(["fail", "warn"]),
  /** The default of `mask` for the calls that read records, notes, artifacts, patches and blame, and for a search. */
  mask: boolean(),
  /** Masks what looks like a secret in the titles and prompts that results quote. */
  maskTitles: boolean(),
  /** Hears of damage and the like. By default they become process warnings. */
  onWarning: callback<(warning: Warning) => void>(),
  /** Asks a person for a remote's passphrase, if `TURNLOG_PASSPHRASE` is not set. With `isNew`, they are choosing it. */
  askPassphrase: callback<(request: { remote: string; isNew: boolean }) => Promise<string>>(),
  /** Hears how a long job is getting on. */
  onProgress: callback<(progress: { task: string; done: number; total: number }) => void>(),
};
export type StoreOptions = OptionsOf<typeof STORE_OPTIONS>;

export class Environment {
  readonly home: Home;
  readonly env: Env;
  readonly cwd: string;
  readonly places: Places;
  readonly options: StoreOptions;
  readonly #life: { closed: boolean; warned: Set<string>; userLayers?: Promise<UserLayers> };
  /** By the workspace's root, once they have been read without an error. */
  readonly #projectLayers: Map<string, Promise<Layer[]>>;

  /** With `whole`, this is a view of that store, and is closed when that is. */
  constructor(options: StoreOptions, whole?: Environment) {
    this.options = { ...options };
    this.#life = whole ? whole.#life : { closed: false, warned: new Set() };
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

  /**
   * The user's settings, with nothing from any project's file. Everything uses these, apart from work on one
   * session, which asks for `sessionSettings` or `importSettings`.
   */
  async settings(): Promise<Settings> {
    return mergeLayers(await this.#around([]));
  }

  /** The layers for the sessions of the project that `folder` is in, lowest first. */
  async projectLayers(folder?: string): Promise<Layer[]> {
    return this.#around(await this.#readProject(folder, this.options.badSettings ?? "fail"));
  }

  /** The settings for a session that runs in `folder`. `given` are the session's own, and override all others. */
  async sessionSettings(folder?: string, given?: GivenSettings): Promise<Settings> {
    const layers = await this.projectLayers(folder);
    return mergeLayers([...layers, ...(await givenLayers(given, this.home.warn))]);
  }

  /** The settings for a stored session, wherever the caller is. A scope's session has no folder, and takes the program's. */
  storedSettings({ workdir, scope }: Pick<Summary, "workdir" | "scope">): Promise<Settings> {
    if (isLocalPath(workdir)) return this.sessionSettings(workdir);
    return scope === null ? this.settings() : this.sessionSettings();
  }

  /** The settings for importing a session that ran in `workdir`. A broken project file must not cost the session. */
  async importSettings(workdir: string | null | undefined): Promise<Settings> {
    const project = isLocalPath(workdir) ? await this.#readProject(workdir, "warn") : [];
    return mergeLayers(await this.#around(project));
  }

  /** Throws for a mistake in the user's settings, and warns of one in this project's unless `badSettings` is `fail`. */
  async checkSettings(): Promise<void> {
    await this.settings();
    await this.#readProject(undefined, this.options.badSettings ?? "warn");
  }

  /** For masking what is shown. A scrub takes only `userPatterns`, which no project can add to. */
  async secretFinder(folder?: string): Promise<SecretFinder> {
    return (await import("../secrets/secrets.js")).secretFinder(await this.redactPatterns(folder));
  }

  /** The user's patterns for masking, and those of the project that `folder` is in. */
  async redactPatterns(folder?: string): Promise<string[]> {
    const project = await this.#readProject(folder, "warn");
    const usable: string[] = [];
    for (const pattern of everyPattern(project)) {
      const { patternFinder } = await import("../secrets/patterns.js");
      if (await this.#orWarn(undefined, async () => patternFinder([pattern]))) usable.push(pattern);
    }
    return [...new Set([...(await this.userPatterns()), ...usable])];
  }

  /** The patterns in the user's own layers. */
  async userPatterns(): Promise<string[]> {
    return everyPattern(await this.#around([]));
  }

  progress(task: string): (done: number, total: number) => void {
    return (done, total) => this.options.onProgress?.({ task, done, total });
  }

  /** The user's layers, with a project's in their place among them. */
  async #around(project: Layer[]): Promise<Layer[]> {
    this.#life.userLayers ??= this.#readUser();
    try {
      const { belowProject, aboveProject } = await this.#life.userLayers;
      return [...belowProject, ...project, ...aboveProject];
    } catch (error) {
      this.#life.userLayers = undefined;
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

/** An imported session may name a folder on another kind of system, which would resolve to one below the caller's. */
const isLocalPath = (workdir: string | null | undefined): workdir is string =>
  typeof workdir === "string" && isAbsolute(workdir) && !workdir.includes("\0");

/** The finder for what is shown. A pattern that does not compile is left out with a warning, so that it cannot stop an undo or a backup. */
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

/** Undefined if neither the call nor the store asks for masking. The patterns of the project at `folder` apply too. */
export async function finderIfMasking(
  environment: Environment,
  { mask = environment.options.mask }: MaskOptions,
  folder?: string,
): Promise<SecretFinder | undefined> {
  return mask ? lenientFinder(environment, folder) : undefined;
}
