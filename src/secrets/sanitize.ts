/**
 * A session's shape without its content. Each record is built anew from the fields that are named here,
 * so a field or a type of record that is added later is left out until someone decides otherwise.
 */

import { asArray, asObject, asString, type JsonObject } from "../model/json.js";
import { isMedia, type Part, type ToolResultPart, textPart, type Voice } from "../model/message.js";
import { END_STATUSES, type RecordBody, type SessionRecord } from "../model/records.js";
import type { Quote, Recap, Setup, Step, StepCause } from "../model/step.js";
import type { SecretFinder } from "../model/text.js";
import type { UsageReport } from "../model/usage.js";

export const BLANK = "[sanitized]";

const VOICES: Voice[] = ["injected", "command", "queued", "sidechain"];
const CAUSES = ["drop", "undrop", "reread"] as const;
const LABEL = /^\w[\w.:/@+-]{0,159}$/;
const NO_TIME = new Date(0).toISOString();

export interface Blanking {
  blank(text: string): string;
  /** Keeps a name that can be no more than that. */
  label(text: string): string;
}

function sanitizeRecap(recap: Recap, { blank }: Blanking): Recap {
  // A quote's id is a hash of its text, which would confirm a guess.
  const quote = ({ seq, text, answer }: Quote) => ({
    seq,
    text: blank(text),
    answer: answer && blank(answer),
  });
  return {
    messages: recap.messages,
    turns: recap.turns,
    first: recap.first && quote(recap.first),
    prompts: recap.prompts.map(quote),
    open: recap.open.map(blank),
    prose: recap.prose && blank(recap.prose),
    files: recap.files.map(blank),
    commands: recap.commands.map(blank),
    errors: recap.errors.map(blank),
    artifacts: recap.artifacts.map(blank),
    experiences: recap.experiences?.map(blank),
  };
}

/** In any provider's shape. One that its provider runs itself may have none. */
const namesIn = (tool: JsonObject): string[] =>
  (tool.functionDeclarations
    ? asArray(tool.functionDeclarations)
    : [tool.function ?? tool.custom ?? tool]
  ).flatMap((declared) => asString(asObject(declared).name) ?? []);

function sanitizeSetup({ system, tools }: Setup, { blank, label }: Blanking): Setup {
  return {
    system: Array.isArray(system)
      ? system.map(({ text }) => ({ type: "text", text: blank(String(text)) }))
      : system && blank(system),
    tools: tools?.flatMap(namesIn).map((name) => ({ name: label(name) })),
  };
}

/** A step's shape without its content. It cuts where it did, so the copy projects as the original does. */
function sanitizeStep(step: Step, blanking: Blanking): Step {
  const { blank, label } = blanking;
  const { type, rules, from, stubsBefore, mediaBefore, compaction, undoes } = step;
  return {
    type,
    rules,
    cause: label(step.cause) as StepCause,
    from,
    stubsBefore,
    mediaBefore,
    digest: blank(step.digest),
    recap: sanitizeRecap(step.recap, blanking),
    instructions: step.instructions.map(({ content }) => ({
      role: "system",
      content: content.flatMap((part) => (part.type === "text" ? [textPart(blank(part.text))] : [])),
    })),
    pins: step.pins.map(({ id, text }) => ({ id, text: blank(text) })),
    setup: sanitizeSetup(step.setup, blanking),
    compaction,
    undoes,
  };
}

const blank = (text: string) => text && BLANK;

export const sanitizedTime = (time: string): string => (/^[\d:.TZ+-]{10,35}$/.test(time) ? time : NO_TIME);

export function sanitizer(find: SecretFinder): (record: SessionRecord) => SessionRecord {
  const labels = new Map<string, string>();
  let withheld = 0;
  /** The name of a tool or a model, or an id. One that could be more than that gets a number, the same each time. */
  function label<T extends string | undefined>(text: T): T {
    if (text === undefined) return text;
    if (!labels.has(text))
      labels.set(text, LABEL.test(text) && find(text).length === 0 ? text : `sanitized_${++withheld}`);
    return labels.get(text) as T;
  }

  function plainPart(part: Part): ToolResultPart["content"][number] {
    if (part.type === "text") return textPart(blank(part.text));
    // An image without its bytes would be no valid image.
    return textPart(isMedia(part) ? `[sanitized ${part.type}]` : BLANK);
  }

  function anyPart(part: Part): Part {
    switch (part.type) {
      case "reasoning":
        return { type: part.type, text: blank(part.text) };
      case "tool_call":
        return { type: part.type, id: label(part.id), name: label(part.name), input: {} };
      case "tool_result": {
        const { type, callId, name, content, isError, exitCode } = part;
        return {
          type,
          callId: label(callId),
          name: label(name),
          content: content.map(plainPart),
          isError,
          exitCode,
        };
      }
      default:
        return plainPart(part);
    }
  }

  function body(record: SessionRecord): RecordBody {
    const { type } = record;
    switch (type) {
      case "header":
        return {
          type,
          format: record.format,
          id: record.id,
          source: label(record.source),
          parentId: record.parentId,
        };
      case "message": {
        const { amends } = record;
        return {
          type,
          role: record.role,
          content: record.content.map(anyPart),
          voice: VOICES.find((voice) => voice === record.voice),
          provider: label(record.provider),
          model: label(record.model),
          amends: amends && { seq: amends.seq, toolCalls: amends.toolCalls, toolResults: amends.toolResults },
        };
      }
      case "status": {
        const exitCode = Number.isInteger(record.exitCode) ? record.exitCode : undefined;
        return { type, status: END_STATUSES.find((status) => status === record.status) ?? "idle", exitCode };
      }
      case "compaction":
        return { type, summary: blank(record.summary), keepFrom: record.keepFrom };
      case "rewind":
        return {
          type,
          to: record.to,
          cause: CAUSES.find((cause) => cause === record.cause),
          turns: record.turns,
        };
      case "step":
        return sanitizeStep(record, { blank, label });
      case "update":
      case "usage":
        return { type };
      case "custom":
        return { type, kind: label(record.kind), data: null };
      case "foreign":
        return { type, kind: label(record.kind), omits: record.omits };
      default:
        // Without its fields, a record would not be valid under its own type.
        return { type: "foreign", kind: label(type) };
    }
  }

  function usage(report: UsageReport): UsageReport {
    const { key, model, input, output, cacheRead, cacheWrite, costUsd } = report;
    const inherited = report.inherited ? true : undefined;
    return { key: label(key), input, output, cacheRead, cacheWrite, costUsd, model: label(model), inherited };
  }

  return (record) => ({
    seq: record.seq,
    time: sanitizedTime(record.time),
    ...body(record),
    usage: record.usage && usage(record.usage),
    // That a message was imported tells that no writer left the session open.
    src: record.src && { hash: "" },
  });
}
