/**
 * Plan limits, as agents report them. Codex writes its reports into its transcript. Claude Code gives its
 * reports only to the status line, which keeps the newest in the store's `limits.json`.
 */
import { asArray, asNumber, asObject, asString, type Json, type JsonObject } from "../../model/json.js";
import type { SessionRecord } from "../../model/records.js";
import type { Layout } from "../../storage/layout.js";
import { loadSealed } from "../../storage/sealed-file.js";

/** What an agent said about one window: a period in which a plan allows a fixed amount of use. */
export interface LimitReport {
  /** The agent that made the report. */
  source: string;
  /** The agent's name for the limit, if a plan has several, such as Codex's `codex` and `premium`. */
  limit: string | null;
  plan: string | null;
  /** The window's length. */
  minutes: number;
  usedPercent: number;
  /** When the window ends, or null if the agent did not say. */
  resetsAt: string | null;
  reportedAt: string;
}

/** A session's newest report of each window. */
export interface SessionLimits {
  reports: LimitReport[];
  /** Set while the records are a fork's copies of its origin's, which may carry the time of the copy. */
  copying?: boolean;
}

/** A plan has a few windows. The bound keeps a strange transcript from growing its session's state. */
const MAX_REPORTS = 16;

/** How far two reports of one window may differ on its end. Older Codex versions give it as a countdown. */
const RESET_JITTER_MS = 5 * 60_000;

/** Identifies a limit's successive windows of one length. */
export const seriesOf = ({ source, limit, minutes }: LimitReport): string => `${source} ${minutes} ${limit}`;

const endOf = ({ resetsAt }: LimitReport) => (resetsAt === null ? 0 : Date.parse(resetsAt));

export const isSameWindow = (a: LimitReport, b: LimitReport): boolean =>
  seriesOf(a) === seriesOf(b) && Math.abs(endOf(a) - endOf(b)) <= RESET_JITTER_MS;

/** Whether `next` must have come after `earlier`: it is of a later window, or more of the window is used. */
export const isFurtherOn = (next: LimitReport, earlier: LimitReport): boolean =>
  isSameWindow(next, earlier) ? next.usedPercent > earlier.usedPercent : endOf(next) > endOf(earlier);

/** Converts seconds since 1970 to ISO 8601. Returns null for anything else, such as milliseconds. */
export const fromEpoch = (seconds: number | undefined): string | null =>
  seconds !== undefined && seconds > 0 && seconds < 1e11 ? new Date(seconds * 1000).toISOString() : null;

function codexReport(limits: JsonObject, window: Json | undefined, time: string): LimitReport | undefined {
  const fields = asObject(window);
  const usedPercent = asNumber(fields.used_percent) ?? -1;
  const minutes = asNumber(fields.window_minutes) ?? 0;
  if (usedPercent < 0 || minutes <= 0) return undefined;
  const countdown = asNumber(fields.resets_in_seconds);
  const end = countdown === undefined ? asNumber(fields.resets_at) : Date.parse(time) / 1000 + countdown;
  return {
    source: "codex",
    limit: asString(limits.limit_id) ?? "codex",
    plan: asString(limits.plan_type) ?? null,
    // Older versions report five hours as 299 minutes, and a week as 10,079.
    minutes: minutes % 60 === 59 ? minutes + 1 : minutes,
    usedPercent,
    resetsAt: fromEpoch(end),
    reportedAt: time,
  };
}

/** Notes the limits that a record of a Codex session reports. */
export function noteLimits(session: SessionLimits, record: SessionRecord): void {
  if (record.usage) session.copying = record.usage.inherited;
  const payload = asObject(asObject(record.native).payload);
  if (payload.type !== "token_count" || session.copying) return;
  const limits = asObject(payload.rate_limits);
  for (const window of [limits.primary, limits.secondary]) {
    const report = codexReport(limits, window, record.time);
    if (!report) continue;
    const others = session.reports.filter((each) => seriesOf(each) !== seriesOf(report));
    session.reports = [report, ...others].slice(0, MAX_REPORTS);
  }
}

/** Returns the reports that the status line has kept. A damaged file counts as empty, and is soon replaced. */
export const keptLimits = (paths: Layout): LimitReport[] =>
  asArray(asObject(loadSealed(paths.limits)).reports) as unknown as LimitReport[];
