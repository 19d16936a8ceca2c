/**
 * Strips a session's content and keeps its structure. Each record is rebuilt from the fields named here, so
 * a field that is added later is omitted by default, and a record of a new type keeps no content.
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

const blank = (text: string) => text && BLANK;

/** Keeps a plain name or id, and replaces any other text with a numbered placeholder. */
type Labeller = (text: string) => string;

function sanitizeRecap(recap: Recap): Recap {
  // Omit a quote's id: it is a hash of the text, and could confirm a guess at the text.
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

/** Returns the names in a tool definition of any provider. A provider's built-in tool may have none. */
const namesIn = (tool: JsonObject): string[] =>
  (tool.functionDeclarations
    ? asArray(tool.functionDeclarations)
    : [tool.function ?? tool.custom ?? tool]
  ).flatMap((declared) => asString(asObject(declared).name) ?? []);

function sanitizeSetup({ system, tools }: Setup, label: Labeller): Setup {
  return {
    system: Array.isArray(system)
      ? system.map(({ text }) => ({ type: "text", text: blank(String(text)) }))
      : system && blank(system),
    tools: tools?.flatMap(namesIn).map((name) => ({ name: label(name) })),
  };
}

/** Blanks a step (a context-window move) but keeps its positions, so the copy has the same window. */
function sanitizeStep(step: Step, label: Labeller): Step {
  const { type, rules, from, stubsBefore, mediaBefore, compaction, undoes } = step;
  return {
    type,
    rules,
    cause: label(step.cause) as StepCause,
    from,
    stubsBefore,
    mediaBefore,
    digest: blank(step.digest),
    recap: sanitizeRecap(step.recap),
    instructions: step.instructions.map(({ content }) => ({
      role: "system",
      content: content.flatMap((part) => (part.type === "text" ? [textPart(blank(part.text))] : [])),
    })),
    pins: step.pins.map(({ id, text }) => ({ id, text: blank(text) })),
    setup: sanitizeSetup(step.setup, label),
    compaction,
    undoes,
  };
}

export const sanitizedTime = (time: string): string => (/^[\d:.TZ+-]{10,35}$/.test(time) ? time : NO_TIME);

export function sanitizer(find: SecretFinder): (record: SessionRecord) => SessionRecord {
  const labels = new Map<string, string>();
  let withheld = 0;
  /** Keeps a tool name, model name or id. Text that may be prose or a secret gets a numbered placeholder. */
  function label<T extends string | undefined>(text: T): T {
    if (text === undefined) return text;
    if (!labels.has(text))
      labels.set(text, LABEL.test(text) && find(text).length === 0 ? text : `sanitized_${++withheld}`);
    return labels.get(text) as T;
  }

  function plainPart(part: Part): ToolResultPart["content"][number] {
    if (part.type === "text") return textPart(blank(part.text));
    // Media becomes a text placeholder, since an image part without its bytes would be invalid.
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
        return sanitizeStep(record, label);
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
    // Keep an empty `src`: it marks the message as imported, so the session does not look interrupted.
    src: record.src && { hash: "" },
  });
}
