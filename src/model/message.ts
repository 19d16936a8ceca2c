/**
 * The provider-neutral message model. It has fields only for the data that turnlog must understand. Other
 * data is preserved in `extra` or an opaque part, in the format that `Message.origin` names.
 */
import { isObject, type Json, type JsonObject, tryParse, withinDepth } from "./json.js";

export const ROLES = ["system", "user", "assistant", "tool"] as const;
export type Role = (typeof ROLES)[number];

/** The provider formats in which a history can be rendered as a request. */
export const TARGETS = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"] as const;
export type Target = (typeof TARGETS)[number];

/** The formats in which messages can be appended. */
export const DIALECTS = ["turnlog", ...TARGETS] as const;

interface Extensible {
  /** The source format's remaining fields, unchanged, such as signatures and citations. */
  extra?: JsonObject;
}

/**
 * The form that `content` had in the source, if it was not a list. `json` means a structured value, which is
 * stored as JSON text in the first part.
 */
export type Shape = "string" | "null" | "absent" | "json";

export interface TextPart extends Extensible {
  type: "text";
  text: string;
}

/** An attachment with one of `data` (base64), `blob` (a hash) or `url`. Storing turns `data` into `blob`. */
export interface MediaPart extends Extensible {
  type: "image" | "file";
  mediaType?: string;
  data?: string;
  blob?: string;
  url?: string;
}

export interface ReasoningPart extends Extensible {
  type: "reasoning";
  /** The readable part of the reasoning, which may be empty. */
  text: string;
}

export interface ToolCallPart extends Extensible {
  type: "tool_call";
  id: string;
  name: string;
  input?: Json;
  /** The arguments, if the provider sent them as text. Replaces `input`. Kept as sent, even if truncated. */
  rawInput?: string;
}

/** Long tool output that was moved to a blob. The result's content then has a preview, its "envelope". */
export interface Artifact {
  blob: string;
  bytes: number;
  lines: number;
  /** The length and `extra` of each text part that the blob joins by newlines. Omitted for one plain part. */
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

/** A content block that turnlog does not interpret, kept in its source format. */
export interface OpaquePart {
  type: "opaque";
  data: Json;
}

export type Part = TextPart | MediaPart | ReasoningPart | ToolCallPart | ToolResultPart | OpaquePart;

/**
 * The real author of a message, where the role alone is misleading.
 * - `injected`: the host (the agent's program), writing in the user's role.
 * - `command`: the person, addressing the host with a slash command or a shell escape.
 * - `queued`: the person, typing while the agent was working. The message starts no turn.
 * - `sidechain`: a subagent whose messages share its parent's file.
 */
export type Voice = "injected" | "command" | "queued" | "sidechain";

export interface Message extends Extensible {
  /** A message that contains only tool results has the role `tool`. */
  role: Role;
  content: Part[];
  shape?: Shape;
  voice?: Voice;
  /** The text that the person typed, if the host wrapped it in text of its own. */
  typed?: string;
  /** The provider or agent format that `extra` and opaque parts are written in. */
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

/** Whether a message is a person's prompt or command that starts a turn. */
export function opensTurn(message: Message): boolean {
  return (
    message.role === "user" &&
    (message.voice === undefined || message.voice === "command") &&
    !message.content.some((part) => part.type === "tool_result")
  );
}

/** Whether a message has Claude's reasoning, which is valid only if the history before it is unchanged. */
export function hasSignedReasoning(message: Message): boolean {
  if (!message.content.some((part) => part.type === "reasoning")) return false;
  if (message.origin === "anthropic" || message.provider === "anthropic") return true;
  return message.content.some(
    (part) => part.type === "reasoning" && /"(?:anthropic|bedrock)":/.test(JSON.stringify(part.extra ?? {})),
  );
}

/** Returns the role for a message sent as the user: `tool` if it has only tool results, else `user`. */
export const userRole = (content: readonly Part[]): Role =>
  content.length > 0 && content.every((part) => part.type === "tool_result") ? "tool" : "user";

/** Returns a call's arguments as text, with strings unescaped so that they can be read and searched. */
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

/** Returns a call's arguments as JSON data, or undefined if `rawInput` is not a usable JSON object. */
export function parsedInput(call: ToolCallPart): Json | undefined {
  if (call.rawInput === undefined) return call.input;
  const parsed = call.rawInput.trimStart().startsWith("{") ? tryParse(call.rawInput) : undefined;
  return parsed !== undefined && withinDepth(parsed) ? parsed : undefined;
}

/** The image types that all providers and browsers accept. SVG is excluded because it can contain scripts. */
const IMAGE_SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8/,
  "image/webp": /^RIFF.{4}WEBP/s,
};

/** Detects an image's media type from its first bytes. */
export function imageTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 12);
  return Object.entries(IMAGE_SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}
