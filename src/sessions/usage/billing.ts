/**
 * Reads what a transcript says about how its requests were billed. It works from the stored records, and not in
 * the agents' readers, so that it also covers sessions whose original files are gone.
 */
import { asObject } from "../../model/json.js";
import type { SessionRecord } from "../../model/records.js";
import type { SessionState } from "../state.js";
import type { UsageRow } from "./tally.js";

/** What earlier records have said that bears on later ones. */
export interface Billing {
  /** Whether Codex's fast mode is on. */
  fast?: boolean;
}

/** The names that agents give to model servers which run on the user's own machine. */
const LOCAL_PROVIDER = /^(?:ollama|oss|lm[-_ ]?studio|llama[-.]?cpp)$/i;

export function noteBilling(billing: Billing, record: SessionRecord): void {
  if (record.type !== "foreign" || record.kind !== "thread_settings_applied") return;
  const tier = asObject(asObject(asObject(record.native).payload).thread_settings).service_tier;
  billing.fast = tier === "priority" || tier === "fast";
}

/** Whether a record's usage adds up many requests. Copilot CLI and Droid use a `usage` record only for that. */
function isTotal(record: SessionRecord, source: string): boolean {
  if (record.type !== "usage") return false;
  const { id, $isTotal, $isBatch } = asObject(record.native);
  if (source === "goose") return id === "total";
  if (source === "roo") return Boolean($isTotal || $isBatch);
  return source === "copilot-cli" || source === "droid";
}

/** Marks the request that `record` reports as fast, local or a total. */
export function markBilling(
  row: UsageRow,
  record: SessionRecord,
  state: SessionState,
  billing: Billing,
): UsageRow {
  const provider = record.type === "message" ? record.provider : state.provider;
  if (billing.fast) row.fast = true;
  if (provider !== undefined && LOCAL_PROVIDER.test(provider)) row.local = true;
  if (isTotal(record, state.source)) row.total = true;
  return row;
}
