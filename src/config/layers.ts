/** Reads settings from files, variables and options as layers, and merges them. Higher layers win. */
import { readFileSync, statSync } from "node:fs";
import { TurnlogError, toTurnlogError, type Warning } from "../model/errors.js";
import { asArray, asObject, isObject, type Json, type JsonObject, tryParse } from "../model/json.js";
import { asJson } from "../model/metadata.js";
import { FORMATS } from "../model/records.js";
import type { ParseOptions } from "./parse.js";
import { DEFAULTS, type Env, type Settings } from "./settings.js";

const MAX_CONFIG_BYTES = 1024 * 1024;

export interface ConfigSources {
  user: string[];
  project: string[];
  overlay: string[];
  env: Env;
}

export interface Layer {
  /** Where the values came from, such as a file's path or an environment variable's name. */
  source: string;
  values: JsonObject;
  /** Set if the layer is a project's file, which a stranger may have written. */
  fromProject?: boolean;
}

type Warn = (warning: Warning) => void;
type VariableType = [expected: string, parse: (text: string) => Json | undefined];

export interface Origin {
  key: string;
  /** Null for a setting that is unset and has no default. */
  value: Json;
  /** The `source` of the layer that set the value, or `default`. */
  source: string;
}

const UNSET = { projection: { budget: null }, compaction: { budget: null, command: null } };

/** Returns the source of the highest layer that sets the value at `path`. */
export function sourceOf(layers: Layer[], path: string[]): string {
  const valueIn = ({ values }: Layer) => path.reduce<unknown>((inner, key) => Object(inner)[key], values);
  return layers.findLast((layer) => valueIn(layer) !== undefined)?.source ?? "default";
}

/** Lists every setting with its effective value and the layer that set it. */
export function origins(layers: Layer[]): Origin[] {
  const settings = asObject(mergeLayers([{ source: "default", values: UNSET }, ...layers]));
  const leaves = (value: Json | undefined, path: string[]): Origin[] => {
    if (isObject(value) && Object.keys(value).length > 0 && path.length < 3)
      return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
    return [{ key: path.join("."), value: value ?? null, source: sourceOf(layers, path) }];
  };
  return Object.keys(DEFAULTS).flatMap((key) => leaves(settings[key], [key]));
}

const flag: VariableType = [
  "1 or 0",
  (text) => {
    if (["1", "true", "yes", "on"].includes(text)) return true;
    return ["0", "false", "no", "off"].includes(text) ? false : undefined;
  },
];
const whole = (least: number): VariableType => [
  `a whole number from ${least} up`,
  (text) => (/^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined),
];
const format: VariableType = [FORMATS.join(" or "), (text) => FORMATS.find((known) => known === text)];

const VARIABLES: [name: string, key: string, kind: VariableType][] = [
  ["TURNLOG_FORMAT", "format", format],
  ["TURNLOG_LID", "lid", flag],
  ["TURNLOG_USAGE", "usage", flag],
  ["TURNLOG_USAGE_PERSIST", "usagePersist", flag],
  ["TURNLOG_ARTIFACT_CHARS", "artifacts.chars", whole(0)],
  ["TURNLOG_PROJECTION_TURNS", "projection.turns", whole(1)],
  ["TURNLOG_PROJECTION_TOOL_STUBS", "projection.toolStubs", whole(0)],
];

/** Returns one layer for each of the `VARIABLES` that is set. */
function variableLayers(env: Env): Layer[] {
  return VARIABLES.flatMap(([name, key, [expected, parse]]) => {
    const text = env[name]?.trim();
    if (!text) return [];
    const value = parse(text.toLowerCase());
    if (value === undefined)
      throw new TurnlogError("bad_config", `${name} is "${text}". Set it to ${expected}, or unset it.`);
    const values = key.split(".").reduceRight<Json>((inner, part) => ({ [part]: inner }), value);
    return [{ source: name, values: values as JsonObject }];
  });
}

/** Expands short forms in place, for merging: `continuity: {notes: false}` over `true` keeps `history`. */
function expandShorthand(values: JsonObject): JsonObject {
  if (typeof values.continuity === "boolean")
    values.continuity = { history: values.continuity, notes: values.continuity };
  const permission = asObject(values.permission);
  if (isObject(permission.rules))
    permission.rules = Object.entries(permission.rules).map(([tool, effect]) => ({ tool, effect }));
  return values;
}

async function parseLayer(source: string, text: string, warn: Warn, options?: ParseOptions): Promise<Layer> {
  const { parseConfig } = await import("./parse.js");
  return { source, values: expandShorthand(parseConfig(source, text, warn, options)) };
}

type Optional<T> = T extends unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: Optional<T[Key]> | undefined }
    : T;

/** The settings that a program may pass: any subset of a config file's settings. */
export type GivenSettings = Optional<Omit<Settings, "continuity">> & {
  continuity?: boolean | Optional<Settings["continuity"]> | undefined;
};

/** Returns the layer for the `settings` option, if given. It is validated like a config file. */
export async function givenLayers(settings: GivenSettings | undefined, warn: Warn): Promise<Layer[]> {
  if (settings === undefined) return [];
  const text = JSON.stringify(asJson("settings", settings));
  return [await parseLayer('The "settings" option', text, warn, { isFile: false })];
}

async function readFileLayers(files: string[], warn: Warn, options?: ParseOptions): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const source of files) {
    const text = readConfigFile(source);
    if (text !== undefined) layers.push(await parseLayer(source, text, warn, options));
  }
  return layers;
}

/** The user's layers, lowest first. A project's layers go between the two lists. */
export interface UserLayers {
  belowProject: Layer[];
  aboveProject: Layer[];
}

export async function readUserLayers({ user, overlay, env }: ConfigSources, warn: Warn): Promise<UserLayers> {
  const belowProject = await readFileLayers(user, warn);
  const aboveProject = await readFileLayers(overlay, warn);
  if (env.TURNLOG_CONFIG_CONTENT)
    aboveProject.push(await parseLayer("TURNLOG_CONFIG_CONTENT", env.TURNLOG_CONFIG_CONTENT, warn));
  return { belowProject, aboveProject: [...aboveProject, ...variableLayers(env)] };
}

/** Reads a project's layers, lowest first, keeping only the settings that a project may set. */
export async function readProjectLayers(
  { user, project, overlay }: ConfigSources,
  warn: Warn,
): Promise<Layer[]> {
  const files = project.filter((file) => !user.includes(file) && !overlay.includes(file));
  const layers = await readFileLayers(files, warn, { project: { userFile: user[0] } });
  return layers.map((layer) => ({ ...layer, fromProject: true }));
}

function readConfigFile(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > MAX_CONFIG_BYTES) {
    throw new TurnlogError("bad_config", `${file} is not an ordinary file of at most 1 MiB. Move it away.`);
  }
  return new TextDecoder().decode(readFileSync(file));
}

/** Merges two values. Objects merge recursively; otherwise `upper` wins, unless it is null or unset. */
function merge(lower: Json | undefined, upper: Json | undefined): Json | undefined {
  if (!isObject(lower) || !isObject(upper)) return upper ?? lower;
  const keys = new Set([...Object.keys(lower), ...Object.keys(upper)]);
  const own = (object: JsonObject, key: string) => (Object.hasOwn(object, key) ? object[key] : undefined);
  return Object.fromEntries([...keys].map((key) => [key, merge(own(lower, key), own(upper, key))]));
}

export function mergeLayers(layers: Layer[]): Settings {
  const defaults = DEFAULTS as unknown as JsonObject;
  return layers.map((layer) => layer.values).reduce<Json | undefined>(merge, defaults) as unknown as Settings;
}

/** Returns the redaction patterns of all layers together, so that no layer can unmask another's secrets. */
export const allRedactPatterns = (layers: Layer[]): string[] => [
  ...new Set(layers.flatMap(({ values }) => asArray(asObject(values.redact).patterns).map(String))),
];

/** A quick check for hooks that skips config parsing. False means that no layer sets `redact.patterns`. */
export function mentionsPatterns({ user, project, overlay, env }: ConfigSources): boolean {
  const mentions = (file: string) => {
    try {
      return readConfigFile(file)?.includes("redact");
    } catch (error) {
      // Assume a match. The caller then loads the layers, and loading reports the unreadable file.
      if (toTurnlogError(error) instanceof TurnlogError) return true;
      throw error;
    }
  };
  return [...user, ...project, ...overlay].some(mentions) || /redact/.test(env.TURNLOG_CONFIG_CONTENT ?? "");
}

/** A quick check for hooks that skips config parsing. False means that the user has turned on no setting called `name`. */
export function mayBeTurnedOn({ user, overlay, env }: ConfigSources, name: string): boolean {
  const texts = [...[...user, ...overlay].map(readConfigFile), env.TURNLOG_CONFIG_CONTENT];
  return texts.some((text) => text?.includes(`"${name}"`) && text.includes("true"));
}

/**
 * A quick check for hooks that skips validation, which takes as long as starting Node. True means that the user's
 * settings are all plain JSON, and turn `recall` on. False proves nothing.
 */
export function plainlyTurnsRecallOn({ user, overlay, env }: ConfigSources): boolean {
  const texts = [...[...user, ...overlay].map(readConfigFile), env.TURNLOG_CONFIG_CONTENT];
  const configs = texts.flatMap((text) => (text ? [tryParse(text)] : []));
  return configs.every(isObject) && configs.findLast((config) => "recall" in config)?.recall === true;
}
