/**
 * Validates records as they are read, since they may come from a bundle, a program or a text editor. Unknown
 * types and fields pass, as do known fields that are not listed here.
 */
import { isId } from "./ids.js";
import { isObject, type JsonObject } from "./json.js";
import { ROLES } from "./message.js";

type Check = (value: unknown) => boolean;
/** A check for each field. A field whose name ends in `?` is optional. */
type Fields = Record<string, Check>;

export const isBlobHash = (value: unknown): value is string =>
  typeof value === "string" && /^[0-9a-f]{64}$/.test(value);

const string: Check = (value) => typeof value === "string";
const boolean: Check = (value) => typeof value === "boolean";
const count: Check = (value) => typeof value === "number" && value >= 0 && value < Number.POSITIVE_INFINITY;
const nullable: Check = (value) => value === null || typeof value === "string";
const listOf = (check: Check) => (value: unknown) => Array.isArray(value) && value.every(check);

/** Compiles `fields` into a function that returns the name of an object's first invalid field. */
function shape(fields: Fields): (object: JsonObject) => string | undefined {
  const rules = Object.entries(fields).map(([key, check]) => ({
    name: key.replace("?", ""),
    optional: key.endsWith("?"),
    check,
  }));
  return (object) => {
    for (const { name, optional, check } of rules) {
      const value = object[name];
      if (value === undefined ? !optional : !check(value)) return name;
    }
    return undefined;
  };
}

function having(fields: Fields): Check {
  const wrong = shape(fields);
  return (value) => isObject(value) && wrong(value) === undefined;
}

function byType(types: Record<string, Fields>) {
  const shapes = new Map(Object.entries(types).map(([type, fields]) => [type, shape(fields)]));
  return (object: JsonObject) => (string(object.type) ? shapes.get(String(object.type))?.(object) : "type");
}

const media: Fields = { "mediaType?": string, "data?": string, "blob?": isBlobHash, "url?": string };
const part: Check = (value) => isObject(value) && wrongPartField(value) === undefined;

export const wrongPartField = byType({
  text: { text: string },
  reasoning: { text: string },
  image: media,
  file: media,
  tool_call: { id: string, name: string, "rawInput?": string },
  tool_result: {
    callId: string,
    content: listOf(part),
    "name?": string,
    "isError?": boolean,
    "exitCode?": Number.isInteger,
    "artifact?": having({ blob: isBlobHash, bytes: count, lines: count }),
  },
});

const facts: Fields = {
  "name?": string,
  "title?": string,
  "agentTitle?": string,
  "profile?": string,
  "workdir?": string,
  "group?": nullable,
  "archived?": boolean,
  "metadata?": isObject,
};

const lineage: Fields = { "parentId?": string, "forkedFrom?": having({ id: string }), "reader?": count };

const quote = having({ seq: count, text: string, "id?": string, "answer?": string });
const recap = having({
  messages: count,
  turns: count,
  "first?": quote,
  prompts: listOf(quote),
  open: listOf(string),
  "prose?": string,
  files: listOf(string),
  commands: listOf(string),
  errors: listOf(string),
  artifacts: listOf(string),
  "experiences?": listOf(string),
});

export const wrongBodyField = byType({
  header: {
    ...facts,
    format: count,
    id: string,
    source: string,
    "scope?": string,
    "sourceId?": string,
    "announced?": string,
    "branchOf?": having({ id: (value) => typeof value === "string" && isId(value), "sourceId?": string }),
    ...lineage,
  },
  update: { ...facts, ...lineage },
  message: {
    role: (value) => ROLES.some((role) => role === value),
    content: listOf(part),
    "typed?": string,
    "model?": string,
    "provider?": string,
    "responseId?": string,
    "amends?": having({ seq: count, toolCalls: count, toolResults: count }),
  },
  status: { status: string },
  compaction: { summary: string, "keepFrom?": count },
  repair: { lostBlobs: listOf(string) },
  foreign: { kind: string, "text?": string, "omits?": listOf(count), "rewrites?": count },
  custom: { kind: string, "messageId?": string },
  rewind: { to: count, "turns?": count },
  step: {
    rules: count,
    cause: string,
    from: count,
    stubsBefore: count,
    mediaBefore: count,
    digest: string,
    recap,
    instructions: listOf(having({ content: listOf(part) })),
    pins: listOf(having({ id: count, text: string })),
    setup: having({
      "system?": (value) => string(value) || listOf(isObject)(value),
      "tools?": listOf(isObject),
    }),
    "compaction?": count,
    "undoes?": count,
  },
  cursor: { path: string, offset: count, line: count, prefix: count, memory: isObject },
});

const wrongHeadField = shape({
  seq: Number.isSafeInteger,
  time: string,
  "blobs?": listOf(isBlobHash),
  "src?": having({ hash: string, "key?": string, "parent?": nullable }),
  "usage?": having({
    key: string,
    input: count,
    output: count,
    cacheRead: count,
    cacheWrite: count,
    "costUsd?": count,
    "model?": string,
  }),
});

/** Whether a value has a `type`, and valid `RecordHead` fields, of which `seq` and `time` are required. */
export const hasRecordHead = (value: unknown): value is JsonObject & { seq: number; type: string } =>
  isObject(value) && string(value.type) && wrongHeadField(value) === undefined;
