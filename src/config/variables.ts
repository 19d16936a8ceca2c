/** The layers of settings that environment variables make, one each. */
import { TurnlogError } from "../model/errors.js";
import type { Json, JsonObject } from "../model/json.js";
import { FORMATS } from "../model/records.js";
import type { Layer } from "./layers.js";
import type { Env } from "./settings.js";

type Kind = [expected: string, parse: (text: string) => Json | undefined];

const flag: Kind = [
  "1 or 0",
  (text) => {
    if (["1", "true", "yes", "on"].includes(text)) return true;
    return ["0", "false", "no", "off"].includes(text) ? false : undefined;
  },
];
const whole = (least: number): Kind => [
  `a whole number from ${least} up`,
  (text) => (/^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined),
];
const format: Kind = [FORMATS.join(" or "), (text) => FORMATS.find((known) => known === text)];

const VARIABLES: [name: string, key: string, kind: Kind][] = [
  ["TURNLOG_FORMAT", "format", format],
  ["TURNLOG_LID", "lid", flag],
  ["TURNLOG_USAGE", "usage", flag],
  ["TURNLOG_USAGE_PERSIST", "usagePersist", flag],
  ["TURNLOG_ARTIFACT_CHARS", "artifacts.chars", whole(0)],
  ["TURNLOG_PROJECTION_TURNS", "projection.turns", whole(1)],
  ["TURNLOG_PROJECTION_TOOL_STUBS", "projection.toolStubs", whole(0)],
];

export function variableLayers(env: Env): Layer[] {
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
