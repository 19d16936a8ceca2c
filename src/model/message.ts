/**
 * One message model for every provider. It names what turnlog must understand. Whatever else came in
 * stays beside it, in `extra` or an opaque part, and `Message.origin` says whose it is.
 */
import { isObject, type Json, type JsonObject, tryParse, withinDepth } from "./json.js";

export const ROLES = ["system", "user", "assistant", "tool"] as const;
export type Role = (typeof ROLES)[number];

/** The shapes that a history is projected to. */
export const TARGETS = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"] as const;
export type Target = (typeof TARGETS)[number];

/** The shapes that messages are appended in. */
export const DIALECTS = ["turnlog", ...TARGETS] as const;

interface Extensible {
  /** The origin's other fields, exactly as they came: signatures, citations, cache markers. */
  extra?: JsonObject;
}

/** How the origin wrote a `content` that was not a list. With `json`, the first part is the JSON of its value. */
export type Shape = "string" | "null" | "absent" | "json";

export interface TextPart extends Extensible {
  type: "text";
  text: string;
}

/** Has one of `data` (base64), `blob` and `url`. Storing a message turns `data` into `blob`. */
export interface MediaPart extends Extensible {
  type: "image" | "file";
  mediaType?: string;
  data?: string;
  blob?: string;
  url?: string;
}

export interface ReasoningPart extends Extensible {
  type: "reasoning";
  /** What can be read of it, which may be nothing. */
  text: string;
}

export interface ToolCallPart extends Extensible {
  type: "tool_call";
  id: string;
  name: string;
  input?: Json;
  /** In place of `input` where the origin sends text. It is kept as sent, even if cut off. */
  rawInput?: string;
}

/** Tool output that was moved to a blob. The result's content then holds its envelope. */
export interface Artifact {
  blob: string;
  bytes: number;
  lines: number;
  /** The text parts that were joined by newlines, unless there was just one, with no `extra`. */
  pieces?: { chars: number; extra?: JsonObject }[];
}

export interface ToolResultPart extends Extensible {
  type: "tool_result";
  callId: string;
  name?: string;
  content: (TextPart | MediaPart | OpaquePart)[];
  shape?: Shape;
  isError?: boolean;
  exitCode?: number;
  artifact?: Artifact;
}

/** A block that only its origin understands. */
export interface OpaquePart {
  type: "opaque";
  data: Json;
}

export type Part = TextPart | MediaPart | ReasoningPart | ToolCallPart | ToolResultPart | OpaquePart;

/**
 * Who speaks, where the role does not tell.
 * - `injected`: the host, in the user's role.
 * - `command`: the person, to the host: a slash command or a shell escape.
 * - `queued`: the person, while the agent was at work. It opens no turn.
 * - `sidechain`: a subagent whose messages share its parent's file.
 */
export type Voice = "injected" | "command" | "queued" | "sidechain";

export interface Message extends Extensible {
  /** A message that holds tool results and nothing else has the role `tool`. */
  role: Role;
  content: Part[];
  shape?: Shape;
  voice?: Voice;
  /** What the person typed, where the host wrapped it in text of its own. */
  typed?: string;
  /** The dialect that `extra` and opaque parts are written in. */
  origin?: string;
  provider?: string;
  model?: string;
  responseId?: string;
}

export const isMedia = (part: Part): part is MediaPart => part.type === "image" || part.type === "file";

export const textPart = (text: string): TextPart => ({ type: "text", text });

export function textOf(parts: readonly Part[]): string {
  let text: string | undefined;
  for (const part of parts)
    if (part.type === "text") text = text === undefined ? part.text : `${text}\n${part.text}`;
  return text ?? "";
}

/** Whether a message is a request that starts a turn. */
export function opensTurn(message: Message): boolean {
  return (
    message.role === "user" &&
    (message.voice === undefined || message.voice === "command") &&
    !message.content.some((part) => part.type === "tool_result")
  );
}

/** Whether this is reasoning that is valid only after the very bytes that it was made after: Claude's. */
export function isBound(message: Message): boolean {
  if (!message.content.some((part) => part.type === "reasoning")) return false;
  if (message.origin === "anthropic" || message.provider === "anthropic") return true;
  return message.content.some(
    (part) => part.type === "reasoning" && /"(?:anthropic|bedrock)":/.test(JSON.stringify(part.extra ?? {})),
  );
}

/** The role of a user's message with this content. */
export const userRole = (content: readonly Part[]): Role =>
  content.length > 0 && content.every((part) => part.type === "tool_result") ? "tool" : "user";

/** A call's arguments as text, with strings unescaped so that they can be read and searched. */
export function inputText(call: ToolCallPart): string {
  const flatten = (value: Json | undefined): string => {
    if (Array.isArray(value)) return value.map(flatten).join(" ");
    if (!isObject(value)) return String(value ?? "");
    return Object.entries(value)
      .map(([key, item]) => `${key}: ${flatten(item)}`)
      .join("\n");
  };
  return flatten(parsedInput(call) ?? call.rawInput);
}

/** A call's arguments as data, or nothing if they are free text or were cut off. */
export function parsedInput(call: ToolCallPart): Json | undefined {
  if (call.rawInput === undefined) return call.input;
  const parsed = call.rawInput.trimStart().startsWith("{") ? tryParse(call.rawInput) : undefined;
  return parsed !== undefined && withinDepth(parsed) ? parsed : undefined;
}

/** The four kinds that every provider and browser takes. SVG is left out: it is a document, and may hold scripts. */
const IMAGE_SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8/,
  "image/webp": /^RIFF.{4}WEBP/s,
};

/** An image's media type by its first bytes, whatever its record claims. */
export function imageTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 12);
  return Object.entries(IMAGE_SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}
