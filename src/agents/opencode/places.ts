/** Where opencode keeps its files. Kilo CLI, which is built on opencode, uses the same places under its name. */
import { join, resolve } from "node:path";
import type { Discovery, Folder } from "../discovery.js";

export interface OpencodePlaces {
  settings: Folder;
  database: Folder;
  history: Discovery;
}

export function placesOf(program: "opencode" | "kilo"): OpencodePlaces {
  const variable = `${program.toUpperCase()}_DB`;
  const data: Folder = (env, userHome) =>
    resolve(env.XDG_DATA_HOME || join(userHome, ".local", "share"), program);
  const database: Folder = (env, userHome) => resolve(data(env, userHome), env[variable] || `${program}.db`);
  return {
    settings: (env, userHome) => resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), program),
    database,
    history: {
      places: (env, userHome) => (env[variable] ? [database, data] : [data]).map((of) => of(env, userHome)),
      // A release channel's database has a suffix. Kilo's early databases still had opencode's name.
      pattern: new RegExp(`^(?:${program}|opencode)(?:-[\\w.-]+)?\\.db$`),
      depth: 0,
    },
  };
}
