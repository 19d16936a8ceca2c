/** The tools of one request: their definitions, and the dispatcher that runs them under the same policy. */
import { checkChoice } from "../../model/errors.js";
import { TARGETS, type Target } from "../../model/message.js";
import type { ToolName } from "../../model/tools.js";
import type { Requests } from "../renderers/requests.js";
import { toolsFor } from "../renderers/tools.js";
import { DESCRIPTIONS, promptFor, schemaOf } from "./descriptions.js";
import { listedTools, type ToolPolicy, usable } from "./policy.js";
import type { ToolHost, ToolResult } from "./types.js";

type Fields = Record<string, unknown>;

/** The AI SDK takes any Standard Schema that can also give its JSON Schema. */
interface AiSdkTool {
  description: string;
  inputSchema: {
    "~standard": {
      version: 1;
      vendor: string;
      validate(value: unknown): { value: unknown };
      jsonSchema: { input(): Fields; output(): Fields };
    };
  };
  execute(input: unknown, options: { toolCallId: string }): Promise<string>;
}

export interface ToolDefinitions {
  anthropic: NonNullable<Requests["anthropic"]["tools"]>;
  "openai-chat": NonNullable<Requests["openai-chat"]["tools"]>;
  "openai-responses": NonNullable<Requests["openai-responses"]["tools"]>;
  gemini: NonNullable<NonNullable<Requests["gemini"]["config"]>["tools"]>;
  "ai-sdk": Record<string, AiSdkTool>;
}

/** A snapshot of the allowed tools. Later changes to settings or hooks do not affect it. */
export interface Toolset {
  /** The names of the listed tools, including tools whose calls are denied. */
  readonly names: readonly string[];
  /** A section for the system prompt. Empty unless a tool can be used. */
  readonly prompt: string;
  definitions<T extends Target>(provider: T): ToolDefinitions[T];
  /** Runs a tool. `input` is the arguments or their JSON. A model's mistake resolves with `isError`. */
  call(name: string, input: unknown, options?: { callId?: string }): Promise<ToolResult>;
}

function forAiSdk(name: ToolName, call: Toolset["call"]): AiSdkTool {
  const schema = () => schemaOf(name);
  // Accept anything here and let the dispatcher validate, so that errors read the same under every SDK.
  const standard = { version: 1, vendor: "turnlog", validate: (value: unknown) => ({ value }) } as const;
  return {
    description: DESCRIPTIONS[name].about,
    inputSchema: { "~standard": { ...standard, jsonSchema: { input: schema, output: schema } } },
    async execute(input, { toolCallId }) {
      const { text, isError } = await call(name, input, { callId: toolCallId });
      // The SDK has no other way to mark a result as an error.
      if (isError) throw new Error(text);
      return text;
    },
  };
}

export function toolset(policy: ToolPolicy, host: ToolHost): Toolset {
  const names = listedTools(policy);
  const call: Toolset["call"] = async (name, input, options) => {
    const { dispatch } = await import("./dispatch.js");
    return dispatch(policy, host, { name, input, callId: options?.callId || undefined });
  };
  return {
    names: [...names],
    prompt: promptFor(usable(policy)),
    definitions<T extends Target>(provider: T) {
      checkChoice("provider", provider, TARGETS);
      const target: Target = provider;
      const plain = (name: ToolName) => ({
        name,
        description: DESCRIPTIONS[name].about,
        parameters: schemaOf(name),
      });
      const written =
        target === "ai-sdk"
          ? Object.fromEntries(names.map((name) => [name, forAiSdk(name, call)]))
          : (toolsFor(target, names.map(plain)) ?? []);
      return written as ToolDefinitions[T];
    },
    call,
  };
}
