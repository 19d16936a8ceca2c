/** Plain-text labels and figures shared by the HTML and Markdown exports. */

import { costOf } from "../../model/figures.js";
import type { Message, ToolResultPart } from "../../model/message.js";
import { totalTokens } from "../../model/usage.js";
import { withoutColour } from "../../secrets/plain.js";
import type { Masking } from "./copy.js";
import type { Overview } from "./overview.js";

export const formatInteger = new Intl.NumberFormat("en").format;
export const formatCompact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })
  .format;

/** Formats a time in UTC, so that it does not reveal the author's time zone. */
export function formatTime(time = ""): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? "" : `${date.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

/** Control characters that could drive a terminal, and bidirectional marks that reorder text. */
const UNSEEN = /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export const visible = (text: string): string =>
  withoutColour(text)
    .replace(/\r\n?/g, "\n")
    .replace(UNSEEN, (char) => `⟨U+${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`);

const MASKING_NOTES: Record<Masking, string> = {
  redacted: "Redacted copy. What looked like a secret reads [REDACTED].",
  sanitized: "Sanitized copy. All content was blanked, and only the structure is left.",
};

/** Returns the notice for a masked copy. Any unknown value in a hand-edited header counts as redacted. */
export const maskingNote = ({ state: { masked } }: Overview): string | undefined =>
  masked && MASKING_NOTES[masked === "sanitized" ? masked : "redacted"];

type Facts = [label: string, value: string][];
const known = (facts: [string, string | undefined | false][]): Facts =>
  facts.filter((fact): fact is Facts[0] => Boolean(fact[1]));

export const sessionFacts = ({ state }: Overview): Facts =>
  known([
    ["Name", state.name],
    ["Agent", state.source !== "turnlog" && state.source],
    ["Profile", state.profile],
    ["Model", state.model],
    ["Started", formatTime(state.createdAt)],
    ["Folder", state.workdir],
  ]);

export function totals({ state, prompts, usage }: Overview): Facts {
  const sent = totalTokens(usage) - usage.output;
  return known([
    ["Prompts", formatInteger(prompts.length)],
    ["Messages", formatInteger(state.messages)],
    ["Tool calls", formatInteger(state.toolCalls)],
    ["Tokens", totalTokens(usage) > 0 && formatCompact(totalTokens(usage))],
    ["Cache hits", sent > 0 && `${Math.round((100 * usage.cacheRead) / sent)}%`],
    ["Cost", costOf(usage)],
  ]);
}

export function speaker({ role, voice }: Message): string {
  if (role === "system") return "System";
  if (role !== "user") return voice === "sidechain" ? "Subagent" : "Assistant";
  if (voice === "injected") return "Added by the host";
  if (voice === "sidechain") return "To a subagent";
  return voice === "queued" ? "User, meanwhile" : "User";
}

/** Describes a failed or unanswered tool call. Returns undefined for a successful call. */
export function outcome(result: ToolResultPart | undefined): string | undefined {
  if (!result) return "no result";
  return result.exitCode ? `exit ${result.exitCode}` : result.isError ? "error" : undefined;
}

/** Escapes text as one line that is literal in both Markdown and HTML. */
export const markdownLine = (text: string): string =>
  visible(text)
    .replace(/\s+/g, " ")
    .replace(/[\\<>&*[\]#|~`$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, (char) => `&#${char.charCodeAt(0)};`);
