/** Masking happens on the way out. What is stored is never masked, or a model would replay the masks. */
import { type Json, mapStrings } from "../model/json.js";
import type { SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import type { SecretFinder } from "./secrets.js";

export const MASK = "[REDACTED]";

/** Structure, and ciphertext in which a scanner can only find false alarms. */
const UNMASKED_KEYS = new Set([
  "type",
  "time",
  "blob",
  "blobs",
  "$blob",
  "hash",
  "signature",
  "encrypted_content",
]);

export function maskText(text: string, find: SecretFinder): string {
  let [masked, at] = ["", 0];
  for (const [start, end] of find(text)) {
    masked += text.slice(at, start) + MASK;
    at = end;
  }
  return masked + text.slice(at);
}

/** A field's name is part of the evidence: `hunter22` is a secret only as a `password`. */
function maskField(text: string, key: string, find: SecretFinder): string {
  if (UNMASKED_KEYS.has(key) || text.length < 4) return text;
  const lead = /secret|token|passw|_?[a-z]key|_key/i.test(key) ? `${key}="` : "";
  const inValue: SecretFinder = (value) =>
    find(lead + value)
      .filter(([, end]) => end > lead.length)
      .map(([start, end]) => [Math.max(0, start - lead.length), end - lead.length]);
  return maskText(text, inValue);
}

export const maskRecord = (record: SessionRecord, find: SecretFinder): SessionRecord =>
  mapStrings(record as unknown as Json, (text, key) =>
    maskField(text, key, find),
  ) as unknown as SessionRecord;

/** A title is the start of a prompt, and a prompt may be a pasted key. */
export const maskSummary = (summary: Summary, find: SecretFinder): Summary => ({
  ...summary,
  title: summary.title && maskText(summary.title, find),
  agentTitle: summary.agentTitle && maskText(summary.agentTitle, find),
});
