/** The layer of settings that environment variables make. */
import { TurnlogError } from "../model/errors.js";
import type { Json, JsonObject } from "../model/json.js";
import { FORMATS } from "../model/records.js";
import type { Env } from "./settings.js";

export function variablesLayer(env: Env): JsonObject {
  const read = (name: string, expected: string, parse: (text: string) => Json | undefined) => {
    const text = env[name]?.trim();
    if (!text) return undefined;
    const value = parse(text.toLowerCase());
    if (value !== undefined) return value;
    throw new TurnlogError("bad_config", `${name} is "${text}". Set it to ${expected}, or unset it.`);
  };
  const flag = (name: string) =>
    read(name, "1 or 0", (text) => {
      if (["1", "true", "yes", "on"].includes(text)) return true;
      return ["0", "false", "no", "off"].includes(text) ? false : undefined;
    });
  const whole = (name: string, least: number) =>
    read(name, `a whole number from ${least} up`, (text) =>
      /^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined,
    );
  return {
    format: read("TURNLOG_FORMAT", FORMATS.join(" or "), (text) => FORMATS.find((known) => known === text)),
    lid: flag("TURNLOG_LID"),
    usage: flag("TURNLOG_USAGE"),
    usagePersist: flag("TURNLOG_USAGE_PERSIST"),
    artifacts: { chars: whole("TURNLOG_ARTIFACT_CHARS", 0) },
    projection: {
      turns: whole("TURNLOG_PROJECTION_TURNS", 1),
      toolStubs: whole("TURNLOG_PROJECTION_TOOL_STUBS", 0),
    },
  };
}
