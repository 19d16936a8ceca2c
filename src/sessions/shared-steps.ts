/**
 * A step repeats much of the one before it, above all the system prompt and the tools. On disk it may leave such
 * fields out, and name earlier steps that have them. Nothing outside `sessions/` sees that: a step is made whole
 * again as it is read.
 */
import { asArray, isObject } from "../model/json.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import type { Quote } from "../model/step.js";

type Step = RecordOf<"step">;
type Field = keyof typeof SHARED;
/** Some of the prompts that an earlier step's recap has on disk. */
type Run = [seq: number, from: number, to: number];

export interface SharingStep extends Step {
  /**
   * For each field that the step leaves out, the `seq` of the steps that have it; and the
   * `prompts` that come before those in its own recap. `offsets` says where those steps were, which saves a search.
   * In format 2, the step's own `rules` were kept here.
   */
  shared: { rules?: number; prompts?: Run[]; offsets?: [seq: number, offset: number][] } & {
    [field in Field]?: number[];
  };
}

/**
 * What stands in each field's place, and how many steps must have it first. What the user gave is there twice, so
 * one damaged record cannot take it. Without a digest, the step before still makes a true request.
 */
const SHARED = {
  setup: { copies: 2, blank: {} },
  instructions: { copies: 2, blank: [] },
  pins: { copies: 2, blank: [] },
  digest: { copies: 1, blank: "" },
  recap: {
    copies: 1,
    blank: {
      messages: 0,
      turns: 0,
      prompts: [],
      open: [],
      files: [],
      commands: [],
      errors: [],
      artifacts: [],
    },
  },
};
const FIELDS = Object.keys(SHARED) as Field[];

/** A step that somebody asked for says something new, and so depends on no other. */
const ROUTINE: Step["cause"][] = ["turns", "results", "budget", "images"];
const SMALLEST_SHARED_CHARS = 256;
/** Each is one more step to read for whoever opens the session. */
const MOST_RUNS = 6;

/** Finds a step as it is stored, unless it is damaged. `namedBy` may know where it is. */
export type StepAt = (seq: number, namedBy: Step) => Step | undefined;

export const isSharing = (record: SessionRecord): record is SharingStep =>
  record.type === "step" && isObject(Object(record).shared);

/** The steps that have `step`'s value of a field, and can be read. */
function* holders(step: Step, field: Field, stepAt: StepAt): Generator<Step> {
  if (!isSharing(step) || step.shared[field] === undefined) return yield step;
  for (const seq of asArray(step.shared[field])) {
    const holder = typeof seq === "number" && seq < step.seq ? stepAt(seq, step) : undefined;
    if (holder && !(isSharing(holder) && holder.shared[field])) yield holder;
  }
}

/** The prompts in a step's recap, each with the step that has it on disk. Nothing if one of those is lost. */
function promptsOf(step: Step, stepAt: StepAt) {
  const own: Run = [step.seq, 0, step.recap.prompts.length];
  const prompts: { seq: number; index: number; quote: Quote }[] = [];
  for (const run of [...(isSharing(step) ? (asArray(step.shared.prompts) as Run[]) : []), own]) {
    const [seq, from, to] = asArray(run) as Run;
    const quotes = (run === own ? step : stepAt(seq, step))?.recap.prompts.slice(from, to);
    if (quotes?.length !== to - from) return undefined;
    prompts.push(...quotes.map((quote, index) => ({ seq, index: from + index, quote })));
  }
  return prompts;
}

function valueIn(holder: Step, field: Field, stepAt: StepAt): Step[Field] | undefined {
  if (field !== "recap") return holder[field];
  const prompts = promptsOf(holder, stepAt)?.map(({ quote }) => quote);
  return prompts && { ...holder.recap, prompts };
}

/** Nothing if every copy of something that it leaves out is lost. */
export function wholeStep(stored: SharingStep, stepAt: StepAt): Step | undefined {
  const { shared, ...step } = stored;
  step.rules = shared.rules ?? step.rules;
  for (const field of FIELDS) {
    const [holder] = holders(stored, field, stepAt);
    const value = holder && valueIn(holder, field, stepAt);
    if (value === undefined) return undefined;
    Object.assign(step, { [field]: structuredClone(value) });
  }
  return step;
}

/** A recap's prompts are a sliding window, so most of them are in the steps before. Gives where its first ones are. */
function repeatedPrompts({ recap }: Step, last: Step | undefined, stepAt: StepAt): Run[] {
  const [holder] = last ? holders(last, "recap", stepAt) : [];
  const known = new Map(
    (holder && promptsOf(holder, stepAt))?.map((each) => [JSON.stringify(each.quote), each]),
  );
  const runs: Run[] = [];
  for (const quote of recap.prompts) {
    const place = known.get(JSON.stringify(quote));
    const run = runs.at(-1);
    if (!place) break;
    if (run?.[0] === place.seq && run[2] === place.index) run[2]++;
    else runs.push([place.seq, place.index, place.index + 1]);
  }
  return runs.length <= MOST_RUNS ? runs : [];
}

/**
 * `step` without what the `previous` ones have already. Those are as they are stored, newest first. It is the same
 * object if there is nothing to leave out.
 */
export function withSharedFields(step: Step, previous: Step[], stepAt: StepAt): Step | SharingStep {
  if (!ROUTINE.includes(step.cause)) return step;
  const sharing: SharingStep = { ...step, shared: {} };
  const isLong = (text: string) => text.length >= SMALLEST_SHARED_CHARS;
  for (const field of FIELDS) {
    const { copies, blank } = SHARED[field];
    const text = JSON.stringify(step[field]);
    if (!isLong(text)) continue;
    const same = previous
      .flatMap((each) => [...holders(each, field, stepAt)])
      .filter((holder) => JSON.stringify(valueIn(holder, field, stepAt)) === text);
    const seqs = [...new Set(same.map(({ seq }) => seq))].slice(0, 2);
    if (seqs.length < copies) continue;
    sharing.shared[field] = seqs;
    Object.assign(sharing, { [field]: blank });
  }
  const runs = sharing.shared.recap ? [] : repeatedPrompts(step, previous[0], stepAt);
  const repeated = runs.reduce((sum, [, from, to]) => sum + to - from, 0);
  if (isLong(JSON.stringify(step.recap.prompts.slice(0, repeated)))) {
    sharing.shared.prompts = runs;
    sharing.recap = { ...step.recap, prompts: step.recap.prompts.slice(repeated) };
  }
  return Object.keys(sharing.shared).length > 0 ? sharing : step;
}

/** The `seq` of each step that one depends on. */
export const dependenciesOf = ({ shared }: SharingStep): number[] => [
  ...new Set([
    ...FIELDS.flatMap((field) => shared[field] ?? []),
    ...(shared.prompts ?? []).map(([seq]) => seq),
  ]),
];
