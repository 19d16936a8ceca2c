/**
 * Request types that the official SDKs accept unchanged, declared here so that turnlog compiles without an
 * SDK. A request may also contain provider-specific blocks that were appended but are not listed here.
 */
import type { Json } from "../../model/json.js";

type Fields = Record<string, unknown>;

type AnthropicText = { type: "text"; text: string; cache_control?: { type: "ephemeral" } };
type AnthropicImage = {
  type: "image";
  source:
    | { type: "base64"; media_type: "image/jpeg" | "image/png" | "image/gif" | "image/webp"; data: string }
    | { type: "url"; url: string };
};
type AnthropicBlock =
  | AnthropicText
  | AnthropicImage
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "redacted_thinking"; data: string }
  | { type: "tool_use"; id: string; name: string; input: unknown }
  | {
      type: "tool_result";
      tool_use_id: string;
      content?: string | (AnthropicText | AnthropicImage)[];
      is_error?: boolean;
    };

export interface AnthropicRequest {
  system?: string | AnthropicText[];
  tools?: { name: string; description?: string; input_schema: { type: "object" } & Fields }[];
  messages: { role: "user" | "assistant"; content: string | AnthropicBlock[] }[];
}

type ChatText = { type: "text"; text: string };
type ChatCall = { id: string; type: "function"; function: { name: string; arguments: string } };

export interface ChatRequest {
  tools?: { type: "function"; function: { name: string; description?: string; parameters?: Fields } }[];
  messages: (
    | { role: "system"; content: string | ChatText[] }
    | { role: "developer"; content: string | ChatText[] }
    | { role: "user"; content: string | (ChatText | { type: "image_url"; image_url: { url: string } })[] }
    | { role: "assistant"; content?: string | ChatText[] | null; tool_calls?: ChatCall[] }
    | { role: "tool"; tool_call_id: string; content: string | ChatText[] }
  )[];
}

type ResponsesPart =
  | { type: "input_text"; text: string }
  | { type: "input_image"; image_url: string; detail: "auto" | "low" | "high" };

export interface ResponsesRequest {
  instructions?: string;
  tools?: { type: "function"; name: string; description?: string; parameters: Fields; strict: boolean }[];
  input: (
    | {
        type?: "message";
        role: "user" | "assistant" | "system" | "developer";
        content: string | ResponsesPart[];
      }
    | { type: "function_call"; id?: string; call_id: string; name: string; arguments: string }
    | { type: "function_call_output"; call_id: string; output: string | ResponsesPart[] }
    | {
        type: "reasoning";
        id: string;
        summary: { type: "summary_text"; text: string }[];
        encrypted_content: string;
      }
  )[];
}

interface GeminiPart {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  functionCall?: { id?: string; name: string; args?: Fields };
  functionResponse?: { id?: string; name: string; response: Fields };
}

/** The SDK takes the system prompt and the tools in `config`. In a REST body they are beside `contents`. */
export interface GeminiRequest {
  config?: {
    systemInstruction?: { parts: GeminiPart[] };
    tools?: {
      functionDeclarations: { name: string; description?: string; parametersJsonSchema?: unknown }[];
    }[];
  };
  contents: { role: "user" | "model"; parts: GeminiPart[] }[];
}

type SdkOutput = { type: "text" | "error-text"; value: string } | { type: "json"; value: Json };

/** The AI SDK's tools contain functions, so they cannot be recorded and are not part of this request. */
export interface AiSdkRequest {
  system?: string;
  messages: (
    | { role: "system"; content: string }
    | { role: "user"; content: string | (ChatText | { type: "image"; image: string; mediaType?: string })[] }
    | {
        role: "assistant";
        content:
          | string
          | (
              | ChatText
              | { type: "reasoning"; text: string }
              | { type: "tool-call"; toolCallId: string; toolName: string; input: unknown }
            )[];
      }
    | {
        role: "tool";
        content: { type: "tool-result"; toolCallId: string; toolName: string; output: SdkOutput }[];
      }
  )[];
}

export interface Requests {
  anthropic: AnthropicRequest;
  "openai-chat": ChatRequest;
  "openai-responses": ResponsesRequest;
  gemini: GeminiRequest;
  "ai-sdk": AiSdkRequest;
}
