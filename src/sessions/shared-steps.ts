/**
 * Deduplicates steps. A step is a record that fixes what the model's context window contains. It repeats much
 * of the previous step, above all the system prompt and the tools. On disk it may omit such fields, and refer
 * to earlier steps that have them. Reading restores the fields, so code outside `sessions/` never sees this.
 */
import { asArray, isObject } from "../model/json.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import type { Quote } from "../model/step.js";

type Step = RecordOf<"step">;
type Field = keyof typeof SHARED;
/** A range of the prompts stored in an earlier step's recap (its outline of the older messages). */
type Run = [seq: number, from: number, to: number];

export interface SharingStep extends Step {
  /**
   * Where to find what the step omits:
   * - Under a field's name: the `seq` of each earlier step that stores that field.
   * - `prompts`: ranges of earlier steps' prompts, which go before the prompts in this step's own recap.
   * - `offsets`: the file offsets of all those steps, to save a search.
   * - `rules`: the step's own `rules` value. It is stored here only in format 2.
   */
  shared: { rules?: number; prompts?: Run[]; offsets?: [seq: number, offset: number][] } & {
    [field in Field]?: number[];
  };
}

/**
 * For each field that a step may omit: the `blank` stored in its place, and how many earlier steps must store
 * the field (`copies`). A field that the user supplied needs two, so that one damaged record cannot lose it.
 * A digest or a recap needs only one, because if it is lost, the previous step still yields a valid request.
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

/** The causes of automatic steps. Only these share fields: a requested step must depend on no other. */
const ROUTINE: Step["cause"][] = ["turns", "results", "budget", "images"];
const SMALLEST_SHARED_CHARS = 256;
/** The most prompt ranges in a step. Each range may mean one more step to read on opening the session. */
const MOST_RUNS = 6;

/** Returns step `seq` as stored, or undefined if it is damaged. `namedBy` is the step that refers to it. */
export type StepAt = (seq: number, namedBy: Step) => Step | undefined;

export const isSharing = (record: SessionRecord): record is SharingStep =>
  record.type === "step" && isObject(Object(record).shared);

/** Yields the readable steps that store `step`'s value of `field`: `step` itself, or those it refers to. */
function* holders(step: Step, field: Field, stepAt: StepAt): Generator<Step> {
  if (!isSharing(step) || step.shared[field] === undefined) return yield step;
  for (const seq of asArray(step.shared[field])) {
    const holder = typeof seq === "number" && seq < step.seq ? stepAt(seq, step) : undefined;
    if (holder && !(isSharing(holder) && holder.shared[field])) yield holder;
  }
}

/** Returns a recap's prompts, each with the step that stores it, or undefined if any such step is lost. */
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

/** Restores a step's omitted fields. Returns undefined if every copy of some field is lost. */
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

/** Returns where earlier steps store this recap's first prompts. Successive recaps mostly overlap. */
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
 * Returns `step` without the fields that the `previous` steps (as stored, newest first) already have. Returns
 * the same object if there is nothing to omit.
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

/** Returns the `seq` of each earlier step that this step refers to. */
export const dependenciesOf = ({ shared }: SharingStep): number[] => [
  ...new Set([
    ...FIELDS.flatMap((field) => shared[field] ?? []),
    ...(shared.prompts ?? []).map(([seq]) => seq),
  ]),
];
