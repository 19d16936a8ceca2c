/**
 * An operation declares its options once, as a schema. Their TypeScript type, the validation of library
 * calls, and the command's flags and help are all derived from that schema:
 *
 *     const GC_OPTIONS = { olderThanDays: count().flag("--older-than DAYS", "only older ones"), dryRun: DRY_RUN };
 *     type GcOptions = OptionsOf<typeof GC_OPTIONS>;
 *     checkOptions("gc", GC_OPTIONS, options);
 *
 * Zod, which validates the settings, is not used here: it has no flags, and loads about as slowly as a listing.
 */

import { TurnlogError } from "./errors.js";
import { isPlainObject } from "./json.js";
import { clip } from "./text.js";

/** One way to give an option on the command line. */
export interface Flag {
  /** The flag's spellings with their dashes, as in `["-n", "--limit"]`. */
  names: string[];
  /** The placeholder that help shows for the flag's value, if it takes one. */
  value: string | undefined;
  about: string;
  /** The option's value when a flag that takes no value is given. */
  constant: unknown;
}

export interface OptionRules {
  /** Describes the valid values, completing the sentence "It must be …". */
  expected: string;
  accepts(value: unknown): boolean;
  /** Turns a flag's text into a value, or throws. Without it, the text is the value. */
  parse?(text: string, flag: string): unknown;
  choices?: readonly string[];
  /** Suggestions for shell completion, for a flag that also accepts other values. */
  offers?: readonly string[];
  /** The flag may be given several times, and its values form a list. */
  repeats?: boolean;
  mayBeEmpty?: boolean;
  required?: boolean;
  /** The names of the options that conflict with this option. */
  excludes?: string[];
  flags?: Flag[];
}

export class Option<Value, Required extends boolean = false> {
  /** Type-only: carries the type parameters for `OptionsOf`, and does not exist at run time. */
  declare readonly types: { value: Value; required: Required };
  readonly rules: OptionRules;

  constructor(rules: OptionRules) {
    this.rules = rules;
  }

  /** Adds a flag, spelled as in help: `-n, --limit N`. A flag with no value sets the option to `constant`. */
  flag(spelling: string, about: string, constant: unknown = true): Option<Value, Required> {
    const words = spelling.split(/,? /);
    const value = words.at(-1)?.startsWith("-") ? undefined : words.pop();
    const flags = [...(this.rules.flags ?? []), { names: words, value, about, constant }];
    return new Option({ ...this.rules, flags });
  }

  /** Returns a copy with different help text, for an operation where the option has a narrower meaning. */
  about(about: string): Option<Value, Required> {
    return new Option({ ...this.rules, flags: this.rules.flags?.map((flag) => ({ ...flag, about })) });
  }

  required(): Option<Value, true> {
    return new Option({ ...this.rules, required: true });
  }

  excludes(...names: string[]): Option<Value, Required> {
    return new Option({ ...this.rules, excludes: names });
  }
}

export type Schema = Record<string, Option<unknown, boolean>>;

export type OptionsOf<S extends Schema> = { [Name in keyof S]?: S[Name]["types"]["value"] | undefined } & {
  [Name in RequiredNames<S>]: S[Name]["types"]["value"];
};

type RequiredNames<S extends Schema> = {
  [Name in keyof S]: S[Name]["types"]["required"] extends true ? Name : never;
}[keyof S];

export const badUsage = (message: string): TurnlogError => new TurnlogError("bad_usage", message);

/** Throws unless `given` satisfies the schema. Call it before changing anything. */
export function checkOptions(call: string, schema: Schema, given: unknown): void {
  if (!isPlainObject(given)) throw badUsage(`The options of ${call}() must be a plain object.`);
  const isOn = (name: string) => given[name] !== undefined && given[name] !== false;
  for (const name in given) {
    if (given[name] === undefined || Object.hasOwn(schema, name)) continue;
    const known = Object.keys(schema);
    const meant = known.find((each) => each.toLowerCase() === name.toLowerCase().replace(/[-_]/g, ""));
    const advice = meant ? `Did you mean "${meant}"?` : `It has ${known.join(", ") || "none"}.`;
    throw badUsage(`${call}() has no option "${clip(name, 60)}", so nothing was done. ${advice}`);
  }
  for (const name in schema) {
    const { accepts, expected, required, excludes } = (schema[name] as Schema[string]).rules;
    if (given[name] === undefined ? required : !accepts(given[name]))
      throw badUsage(`"${name}" must be ${expected}.`);
    const rival = excludes && isOn(name) ? excludes.find(isOn) : undefined;
    if (rival) throw badUsage(`Give "${name}" or "${rival}", not both.`);
  }
}

export const boolean = (): Option<boolean> =>
  new Option({ expected: "true or false", accepts: (value) => typeof value === "boolean" });

/** A string option. An empty string is refused by default, since it usually comes from an unset variable. */
export const text = ({ mayBeEmpty = false } = {}): Option<string> =>
  new Option({
    expected: mayBeEmpty ? "a string" : "a string that is not empty",
    accepts: (value) => typeof value === "string" && (mayBeEmpty || value !== ""),
    mayBeEmpty,
  });

export function wholeNumber(flag: string, text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw badUsage(`${flag} takes a whole number, not "${text}".`);
}

export const count = (least = 0): Option<number> =>
  new Option({
    expected: `a whole number from ${least} up`,
    accepts: (value) => Number.isInteger(value) && Number(value) >= least,
    parse: (text, flag) => wholeNumber(flag, text),
  });

export const choice = <const Value>(values: readonly Value[]): Option<Value> =>
  new Option({
    expected: `one of ${values.join(", ")}`,
    accepts: (value) => values.includes(value as Value),
    choices: values.filter((value) => typeof value === "string"),
  });

/** A list option, whose flag is given once for each item. */
export const listOf = <Value>({ rules }: Option<Value>): Option<Value[]> =>
  new Option({
    ...rules,
    expected: `a list, each item ${rules.expected}`,
    accepts: (value) => Array.isArray(value) && value.every(rules.accepts),
    repeats: true,
  });

/** An option taking one value or a list of alternatives. `[]` is refused: it could mean "all" or "none". */
export const anyOf = <Value>({ rules }: Option<Value>): Option<Value | readonly Value[]> =>
  new Option({
    ...rules,
    expected: `${rules.expected}, or a list of one or more such`,
    accepts: (value) =>
      Array.isArray(value) ? value.length > 0 && value.every(rules.accepts) : rules.accepts(value),
    repeats: true,
  });

/** Returns the value of an `anyOf` option as a list. */
export const valuesOf = <Value>(given: Value | readonly Value[]): Value[] => [given].flat() as Value[];

export const abortSignal = (): Option<AbortSignal> =>
  new Option({ expected: "an AbortSignal", accepts: (value) => value instanceof AbortSignal });

export const callback = <Value>(): Option<Value> =>
  new Option({ expected: "a function", accepts: (value) => typeof value === "function" });

export const object = <Value>(): Option<Value> =>
  new Option({ expected: "an object", accepts: isPlainObject });

/** An option that accepts anything here, because the operation validates it with its own error message. */
export const checkedOnUse = <Value>(): Option<Value> =>
  new Option({ expected: "given", accepts: () => true });

/** An inclusive range. `to` defaults to `from`. */
export interface NumberRange {
  from: number;
  to?: number | undefined;
}

/** Parses `A` or `A..B`. */
export function parseNumberRange(flag: string, text: string): NumberRange {
  const [, from, to = from] = /^(\d{1,15})(?:\.\.(\d{1,15}))?$/.exec(text) ?? [];
  if (from !== undefined) return { from: Number(from), to: Number(to) };
  throw badUsage(`${flag} takes a whole number or a range such as 3..5, not "${text}".`);
}

/** Parses a list such as `3,5..7`. */
export const parseNumberRanges = (flag: string, text: string): NumberRange[] =>
  text.split(",").map((part) => parseNumberRange(flag, part));

/** Writes numbers as `parseNumberRanges` reads them, ascending. */
export function formatNumberRanges(numbers: number[]): string {
  const all = new Set(numbers.toSorted((a, b) => a - b));
  return [...all]
    .filter((from) => !all.has(from - 1))
    .map((from) => {
      let to = from;
      while (all.has(to + 1)) to++;
      return to > from ? `${from}..${to}` : from;
    })
    .join(",");
}

/** Validates a range and fills in `to`. `what` names the numbered items in errors, such as "turns". */
export function checkedRange(what: string, range: NumberRange): Required<NumberRange> {
  if (!isPlainObject(range) || Object.keys(range).some((key) => key !== "from" && key !== "to"))
    throw badUsage(`A range of ${what} is an object with "from" and, optionally, "to".`);
  const { from = Number.NaN, to = from } = range;
  if (![from, to].every(count(1).rules.accepts))
    throw badUsage(`Each end of a range of ${what} must be a whole number from 1 up.`);
  if (to < from) throw badUsage(`The ${what} ${from}..${to} are the wrong way round.`);
  return { from, to };
}

export const numberRange = (): Option<NumberRange> =>
  new Option({ ...object().rules, parse: (text, flag) => parseNumberRange(flag, text) });

const HOURS: Record<string, number> = { h: 1, d: 24, w: 168 };

const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/** Returns how many days ago a period in words began, and its length in days. A week begins on Monday. */
function namedPeriod(words: string, today: Date): { daysAgo: number; days: number } | undefined {
  const sinceMonday = (today.getDay() + 6) % 7;
  if (words === "today") return { daysAgo: 0, days: 1 };
  if (words === "yesterday") return { daysAgo: 1, days: 1 };
  if (words === "this week") return { daysAgo: sinceMonday, days: 7 };
  if (words === "last week") return { daysAgo: sinceMonday + 7, days: 7 };
  const name = words.replace(/^last /, "");
  const weekday = WEEKDAYS.findIndex((each) => name.length >= 3 && each.startsWith(name));
  if (weekday < 0) return undefined;
  const daysAgo = (sinceMonday - weekday + 7) % 7;
  return { daysAgo: daysAgo === 0 && name !== words ? 7 : daysAgo, days: 1 };
}

/**
 * Parses a date, a time, an age such as `7d`, or words such as `yesterday`. A day or a week means its `edge`,
 * in local time.
 */
export function parseTime(label: string, text: string, edge: "start" | "end"): Date {
  const today = new Date();
  const period = namedPeriod(
    text
      .trim()
      .toLowerCase()
      .replace(/[\s_-]+/g, " "),
    today,
  );
  if (period) {
    const day = today.getDate() - period.daysAgo + (edge === "end" ? period.days : 0);
    return new Date(today.getFullYear(), today.getMonth(), day);
  }
  const [, amount, unit = ""] = /^(\d{1,4})([hdw])$/.exec(text) ?? [];
  if (amount) return new Date(Math.max(0, Date.now() - Number(amount) * (HOURS[unit] ?? 0) * 3_600_000));
  const [, day, clock] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  const date = new Date(`${day}T${clock ?? "00:00"}`);
  // `Date` rolls an impossible day such as 30 February into the next month, so check the round trip.
  if (!day || Number.isNaN(date.getTime()) || !new Date(day).toISOString().startsWith(day))
    throw badUsage(
      `${label} takes a date such as 2026-12-01, a day such as yesterday or monday, "last week", or a time back such as 7d, not "${text}".`,
    );
  if (edge === "end" && clock === undefined) date.setHours(24);
  return date;
}

const time = (edge: "start" | "end"): Option<Date> =>
  new Option({
    expected: "a Date",
    accepts: (value) => value instanceof Date && value.getTime() >= 0,
    parse: (text, flag) => parseTime(flag, text, edge),
  });

export function checkPeriod({ since, until }: { since?: Date | undefined; until?: Date | undefined }): void {
  if (since && until && since > until) throw badUsage('"since" is later than "until".');
}

export const SINCE = time("start").flag(
  "--since WHEN",
  "from a date or time (2026-12-01), a time back (7d, 12h, 2w), today, yesterday, a weekday or last week",
);
export const UNTIL = time("end").flag(
  "--until WHEN",
  "up to a time, to the end of a date, or to a time back",
);
export const LIMIT = count().flag("-n, --limit, --max-count N", "the most to show");
export const OLDER_THAN = count().flag("--older-than DAYS", "older than this many days");
export const SESSION = text().flag("--session S", "the session to work within");
export const DRY_RUN = boolean().flag("--dry-run", "show what would change, and change nothing");

export const DRY_RUN_ONLY = {
  /** Change nothing, but return the same result or throw the same error as a real run. */
  dryRun: DRY_RUN,
};
export type DryRunOption = OptionsOf<typeof DRY_RUN_ONLY>;

export const MASK_ONLY = {
  /** Mask text that looks like a secret. Defaults to the store's `mask` option. */
  mask: boolean(),
};
export type MaskOptions = OptionsOf<typeof MASK_ONLY>;

/** Returns the choice that starts with `text`, if there is exactly one. */
export function choiceByPrefix<Choice extends string>(
  text: string,
  choices: readonly Choice[],
): Choice | undefined {
  const [meant, other] = choices.filter((choice) => choice.startsWith(text.toLowerCase()));
  return other === undefined ? meant : undefined;
}
