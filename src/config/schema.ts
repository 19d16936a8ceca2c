/** Parsing and checking one config file. It is loaded only when there is one. */
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { TurnlogError, type Warning } from "../model/errors.js";
import type { JsonObject } from "../model/json.js";
import { FORMATS } from "../model/records.js";
import { countLines } from "../model/text.js";

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();
const whole = (least: number) => z.int().min(least);

const schema = section({
  $schema: z.string(),
  format: z.enum(FORMATS),
  lid: z.boolean(),
  usage: z.boolean(),
  usagePersist: z.boolean(),
  artifacts: section({ chars: whole(0), byTool: z.record(z.string(), whole(0)) }),
  projection: section({ turns: whole(1), toolStubs: whole(0), budget: whole(1) }),
  compaction: section({ budget: whole(1), command: z.string().min(1) }),
  redact: section({ patterns: z.array(z.string().min(1)) }),
  continuity: z.union([z.boolean(), section({ history: z.boolean(), notes: z.boolean() })]),
  tools: z.record(z.string(), z.boolean()),
  agents: z.record(z.string(), section({ tools: z.array(z.string()) })),
  permission: section({
    mode: z.enum(["default", "allow_all"]),
    rules: z.array(
      z.strictObject({
        tool: z.string(),
        action: z.string().optional(),
        agent: z.string().optional(),
        effect: z.enum(["allow", "deny"]),
      }),
    ),
  }),
  mcp: section({ searchSessions: z.boolean() }),
});

function parseJsonc(source: string, text: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (cause) {
    throw new TurnlogError("bad_config", `${source} nests too deeply to be a config file.`, { cause });
  }
  const [error] = errors;
  if (!error) return value ?? {};
  const line = countLines(`${text.slice(0, error.offset)}.`);
  const what = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  throw new TurnlogError(
    "bad_config",
    `${source}, line ${line}: ${what}. It must be JSON; comments are allowed.`,
  );
}

/** A key that this version does not know is a warning, so that versions can share a file. */
export function parseConfig(source: string, text: string, warn: (warning: Warning) => void): JsonObject {
  const value = parseJsonc(source, text);
  for (const issue of schema.safeParse(value).error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") {
      const key = issue.path.length > 0 ? `"${issue.path.join(".")}"` : "the file";
      throw new TurnlogError("bad_config", `${source}: ${key} is wrong. ${issue.message}.`);
    }
    for (const key of issue.keys) {
      const path = [...issue.path, key].join(".");
      warn({ code: "config", message: `${source}: "${path}" is not a setting, and was ignored.` });
    }
  }
  return value as JsonObject;
}
