/** Reports imported data that turnlog does not understand, such as new kinds of content block. */
import { asObject, asString, type Json } from "../model/json.js";
import type { Part } from "../model/message.js";
import { agentById } from "./registry.js";

/** The block kinds that are expected to stay uninterpreted. One list, since agents share block kinds. */
const KNOWN = new Set([
  // Media that is only referenced, or whose type no other provider accepts.
  "audio",
  "audio_url",
  "document",
  "file",
  "image",
  "image_url",
  "input_audio",
  "input_file",
  "input_image",
  "resource",
  "resource_link",
  "video_url",
  // Anthropic.
  "compaction",
  "container_upload",
  "search_result",
  "tool_reference",
  // OpenAI.
  "compaction_summary",
  "context_compaction",
  "encrypted_content",
  "refusal",
  // Roo Code's copies of a provider's reasoning.
  "reasoning",
  "thoughtSignature",
  // opencode.
  "agent",
  "subtask",
  // Goose.
  "actionRequired",
  "redactedThinking",
  "systemNotification",
  "toolConfirmationRequest",
  // Gemini's parts, opencode's attachments and VS Code's results have no `type`, so match a field name.
  "codeExecutionResult",
  "executableCode",
  "fileData",
  "inlineData",
  "thought",
  "uri",
  "$mid",
]);

/** Matches blocks of tools that a provider runs itself, such as `server_tool_use` and `web_search_call`. */
const HOSTED_TOOL =
  /_tool_(?:use|result)$|^(?:web_search|file_search|image_generation|code_interpreter|mcp)_call$/;

const NAMES_SHOWN = 5;

/** The data from one version of an agent that turnlog does not understand. */
export interface Unknown {
  source: string;
  version: string | null;
  /** How many entries there are of each kind. */
  kinds: Record<string, number>;
  /** The unrecognised tables of the agent's database that have rows. They are not imported. */
  tables: string[];
}

export function describeUnknown({ source, version, kinds, tables }: Unknown): string {
  const some = (names: string[]) =>
    names.slice(0, NAMES_SHOWN).join(", ") +
    (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "");
  const entries = Object.entries(kinds).map(([kind, count]) => `${kind} (${count})`);
  const facts = [
    entries.length > 0 && `entries that turnlog keeps but does not understand: ${some(entries)}`,
    tables.length > 0 && `tables that turnlog does not read: ${some(tables)}`,
  ];
  const agent = [agentById(source)?.name ?? source, version].filter(Boolean).join(" ");
  return `${agent} has ${facts.filter(Boolean).join("; and ")}. A newer turnlog may read them.`;
}

function unknownKind(block: Json): string[] {
  const type = asString(asObject(block).type);
  const names = type === undefined ? Object.keys(asObject(block)) : [type];
  const isKnown = names.some((name) => KNOWN.has(name) || HOSTED_TOOL.test(name));
  return isKnown ? [] : [`${names[0] ?? "untyped"} block`];
}

/** Returns the kind of each unrecognised block in a message's content, including inside tool results. */
export function unknownBlocks(content: readonly Part[]): string[] {
  const kinds: string[] = [];
  for (const part of content) {
    if (part.type === "opaque") kinds.push(...unknownKind(part.data));
    if (part.type === "tool_result") for (const kind of unknownBlocks(part.content)) kinds.push(kind);
  }
  return kinds;
}
