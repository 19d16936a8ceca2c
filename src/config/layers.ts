import { readFileSync, statSync } from "node:fs";
import { TurnlogError, type Warning } from "../model/errors.js";
import { asObject, isObject, type Json, type JsonObject } from "../model/json.js";
import { DEFAULTS, type Env, type Settings } from "./settings.js";
import { variablesLayer } from "./variables.js";

const MAX_CONFIG_BYTES = 1024 * 1024;

/** A project's file may come from a stranger, so it cannot run a command or reach other projects. */
const NOT_FOR_PROJECTS = [
  ["compaction", "command"],
  ["mcp", "searchSessions"],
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
}

/** The layers that are present, lowest first. */
export async function readLayers(sources: ConfigSources, warn: (warning: Warning) => void): Promise<Layer[]> {
  const layers: Layer[] = [];
  const add = async (source: string, text: string) => {
    const values = (await import("./schema.js")).parseConfig(source, text, warn);
    layers.push({ source, values });
    return values;
  };
  for (const file of [...sources.user, ...sources.project, ...sources.overlay]) {
    const text = readConfigFile(file);
    if (text === undefined) continue;
    const values = await add(file, text);
    if (sources.user.includes(file) || sources.overlay.includes(file)) continue;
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
  return [...layers, { source: "environment", values: variablesLayer(sources.env) }];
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
