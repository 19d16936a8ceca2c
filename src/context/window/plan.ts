/**
 * When to step. A step costs one uncached request and all earlier reasoning, so it waits until the
 * window has grown well past what it keeps. The same code serves `append`, which records its decisions,
 * and a history that has none recorded, which is planned again each time that it is read.
 */
import { opensTurn } from "../../model/message.js";
import type { Step } from "../../model/step.js";
import { isCrowded } from "../media.js";
import { compacted, compactionLine, type Keep, narrowed, sameStep, thinned } from "./cuts.js";
import { roomFor } from "./digest.js";
import { tokensIn, tokensUnder } from "./weight.js";
import { isBound, lastReply, loadUnder, type Moment, type Window } from "./window.js";

export interface WindowPolicy {
  keep: Keep;
  /** Whether turns and results are reason enough for a step. */
  windowed: boolean;
  budget?: number;
  /** The tokens that a step for turns or results must save. Only a writer sets it, so no stored history changes. */
  leastSaving?: number;
}

/** How many results may gather beyond those that a step keeps. It was chosen by the benchmark's replay. */
const resultSlack = ({ toolStubs }: Keep) => Math.max(8, 4 * toolStubs);

/** The share of the budget that a step aims for, so that the next is far off, and the share that it settles for. */
const AIM = 0.6;
const SETTLE = 0.85;

function isTurnBound({ entries, cutAt }: Window): boolean {
  const last = entries.findLast((entry) => opensTurn(entry) || (!entry.imported && isBound(entry)));
  return last !== undefined && last.role === "assistant" && last.seq > cutAt;
}

/** Ever smaller windows, each with the share of the budget that it must come under. */
function* smaller(
  window: Window,
  policy: WindowPolicy,
  moment: Moment,
  free: boolean,
): Generator<[Step, number]> {
  const room = roomFor(policy.budget);
  for (let keep = policy.keep; free; ) {
    const least = keep.turns === 1 && keep.toolStubs === 0;
    yield [narrowed(window, "budget", keep, room), least ? SETTLE : AIM];
    if (least) break;
    keep = { turns: Math.ceil(keep.turns / 2), toolStubs: Math.floor(keep.toolStubs / 2) };
  }
  const round = window.entries[lastReply(window.entries)[0]];
  if (free && moment === "round" && round?.role === "assistant")
    yield [compacted(window, "budget", { from: round.seq, room }), SETTLE];
  yield [compacted(window, "budget", { from: compactionLine(window), room }), SETTLE];
}

/** A budget that cannot be met must not bring a step on every request, so a step that misses it has to gain much. */
function fitted(
  window: Window,
  policy: WindowPolicy,
  budget: number,
  moment: Moment,
  free: boolean,
): Step | undefined {
  let best: Step | undefined;
  let least: number = Number.POSITIVE_INFINITY;
  for (const [step, share] of smaller(window, policy, moment, free)) {
    const tokens = tokensUnder(window, step);
    if (tokens <= budget * share) return step;
    if (tokens < least) {
      best = step;
      least = tokens;
    }
  }
  return least <= budget || least <= tokensIn(window) * 0.75 ? best : undefined;
}

function forSize(window: Window, policy: WindowPolicy, moment: Moment): Step | undefined {
  const { keep, budget, leastSaving } = policy;
  const { turns, results } = window.load;
  const free = () => moment === "prompt" || moment === "rest" || !isTurnBound(window);
  if (budget !== undefined && tokensIn(window) > budget)
    return fitted(window, policy, budget, moment, free());
  if (!policy.windowed || moment === "pending" || moment === "rest") return undefined;
  const cause = turns > 2 * keep.turns ? "turns" : results > keep.toolStubs + resultSlack(keep) && "results";
  if (!cause || (leastSaving && tokensIn(window) < leastSaving) || !free()) return undefined;
  const step = narrowed(window, cause, keep, roomFor(budget));
  if (leastSaving && tokensIn(window) - tokensUnder(window, step) < leastSaving) return undefined;
  return step.from > window.step.from || step.stubsBefore > window.step.stubsBefore ? step : undefined;
}

/** The step to take before the next request, if any. */
export function plan(window: Window, policy: WindowPolicy, moment: Moment): Step | undefined {
  const step = forSize(window, policy, moment);
  const { media } = step ? loadUnder(window, step) : window.load;
  if (!isCrowded(media)) return step;
  const thinner = thinned(window, step ?? sameStep(window, "images"));
  return step || loadUnder(window, thinner).media.length < media.length ? thinner : undefined;
}
