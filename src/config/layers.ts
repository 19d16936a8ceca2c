import { readFileSync, statSync } from "node:fs";
import { TurnlogError, type Warning } from "../model/errors.js";
import { asArray, asObject, isObject, type Json, type JsonObject } from "../model/json.js";
import { asJson } from "../model/metadata.js";
import { DEFAULTS, type Env, type Settings } from "./settings.js";
import { variableLayers } from "./variables.js";

const MAX_CONFIG_BYTES = 1024 * 1024;

const REMOTE_KEYS = ["url", "endpoint", "recipients", "identityFile", "auto", "machine", "timeoutSeconds"];

/** A project's file may come from a stranger, so it cannot run a command, reach other projects or send anything away. */
const NOT_FOR_PROJECTS = [
  ["compaction", "command"],
  ["mcp", "searchSessions"],
  ["pack", "afterDays"],
  ...REMOTE_KEYS.map((key) => ["remote", key] as const),
] as const;

export interface ConfigSources {
  user: string[];
  project: string[];
  overlay: string[];
  env: Env;
}

export interface Layer {
  /** A file's path, or the name of a variable. */
  source: string;
  values: JsonObject;
  /** It came with the project, and so perhaps from a stranger. */
  fromProject?: boolean;
}

/** Short forms are spelled out, so that `{"notes": false}` over `true` leaves the history on. */
function spelledOut(values: JsonObject): JsonObject {
  if (typeof values.continuity === "boolean")
    values.continuity = { history: values.continuity, notes: values.continuity };
  const permission = asObject(values.permission);
  if (isObject(permission.rules))
    permission.rules = Object.entries(permission.rules).map(([tool, effect]) => ({ tool, effect }));
  return values;
}

type Optional<T> = T extends unknown[] ? T : T extends object ? { [Key in keyof T]?: Optional<T[Key]> } : T;

/** Settings as a program gives them: any of those that a config file may hold. */
export type GivenSettings = Optional<Omit<Settings, "continuity">> & {
  continuity?: boolean | Optional<Settings["continuity"]>;
};

/** The layer for the `settings` option, if it was given. It is checked as a file is. */
export async function givenLayers(
  settings: GivenSettings | undefined,
  warn: (warning: Warning) => void,
): Promise<Layer[]> {
  if (settings === undefined) return [];
  const [source, text] = ['The "settings" option', JSON.stringify(asJson("settings", settings))];
  const { parseConfig } = await import("./parse.js");
  return [{ source, values: spelledOut(parseConfig(source, text, warn, { isFile: false })) }];
}

/** The layers that are present, lowest first. */
export async function readLayers(sources: ConfigSources, warn: (warning: Warning) => void): Promise<Layer[]> {
  const layers: Layer[] = [];
  const add = async (source: string, text: string, fromProject = false) => {
    const values = spelledOut((await import("./parse.js")).parseConfig(source, text, warn));
    layers.push({ source, values, fromProject });
    return values;
  };
  for (const file of [...sources.user, ...sources.project, ...sources.overlay]) {
    const text = readConfigFile(file);
    if (text === undefined) continue;
    const fromProject = !sources.user.includes(file) && !sources.overlay.includes(file);
    const values = await add(file, text, fromProject);
    if (!fromProject) continue;
    for (const [section, key] of NOT_FOR_PROJECTS) {
      if (asObject(values[section])[key] === undefined) continue;
      delete asObject(values[section])[key];
      const advice = `To use it, move it to ${sources.user[0]}.`;
      warn({
        code: "config",
        message: `${file}: a project's file cannot set "${section}.${key}". ${advice}`,
      });
    }
  }
  const inline = sources.env.TURNLOG_CONFIG_CONTENT;
  if (inline) await add("TURNLOG_CONFIG_CONTENT", inline);
  return [...layers, ...variableLayers(sources.env)];
}

function readConfigFile(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > MAX_CONFIG_BYTES) {
    throw new TurnlogError("bad_config", `${file} is not an ordinary file of at most 1 MiB. Move it away.`);
  }
  return new TextDecoder().decode(readFileSync(file));
}

/** Objects merge; anything else replaces. */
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

/** A list in a higher layer replaces a lower one, but no layer may let out what another would mask. */
export const everyPattern = (layers: Layer[]): string[] => [
  ...new Set(layers.flatMap(({ values }) => asArray(asObject(values.redact).patterns).map(String))),
];

/** The user's own patterns for secrets. Checking a config file is slow for a hook, so one with none is not parsed. */
export async function redactPatterns(
  sources: ConfigSources,
  warn: (warning: Warning) => void,
): Promise<string[]> {
  const texts = [...sources.user, ...sources.project, ...sources.overlay].map(readConfigFile);
  const mentioned = [...texts, sources.env.TURNLOG_CONFIG_CONTENT].some((text) => text?.includes("redact"));
  return mentioned ? everyPattern(await readLayers(sources, warn)) : [];
}

/** False if `remote.auto` is certainly off. Like `redactPatterns`, it spares a hook the parsing. */
export function mentionsAutoPush({ user, overlay, env }: ConfigSources): boolean {
  const texts = [...[...user, ...overlay].map(readConfigFile), env.TURNLOG_CONFIG_CONTENT];
  return texts.some((text) => text?.includes('"auto"') && text.includes("true"));
}
