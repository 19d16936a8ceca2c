import { TurnlogError } from "./errors.js";

const HOURS: Record<string, number> = { h: 1, d: 24, w: 168 };

/** A date, a time or an age. A date alone means its start in local time. */
export function parseWhen(label: string, text: string): Date {
  const [, count, unit = ""] = /^(\d{1,4})([hdw])$/.exec(text) ?? [];
  if (count) return new Date(Math.max(0, Date.now() - Number(count) * (HOURS[unit] ?? 0) * 3_600_000));
  const [, day, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  const date = new Date(`${day}T${time}`);
  // Date takes 30 February for a day in March.
  if (day && !Number.isNaN(date.getTime()) && new Date(day).toISOString().startsWith(day)) return date;
  throw new TurnlogError(
    "bad_usage",
    `${label} takes a date such as 2026-12-01, or a time back such as 7d, not "${text}".`,
  );
}

/** A date alone means its end, so that the range takes in the whole of that day. */
function parseUntil(label: string, text: string): Date {
  const date = parseWhen(label, text);
  if (/^\d{4}-\d\d-\d\d$/.test(text)) date.setHours(24);
  return date;
}

/** `prefix` goes before the two names in an error's message. */
export const parseRange = ({ since, until }: { since?: string; until?: string }, prefix = "") => ({
  since: since === undefined ? undefined : parseWhen(`${prefix}since`, since),
  until: until === undefined ? undefined : parseUntil(`${prefix}until`, until),
});
