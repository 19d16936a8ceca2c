/**
 * Decides when to take a step: a change to the window (the messages sent to the model) that cuts or shortens
 * old messages. A step invalidates the prompt cache and all earlier reasoning, so it is delayed until the
 * window has grown well past the size that the step keeps. Appending to a session records each step. For a
 * history with no recorded steps, such as an imported one, they are planned again on each read.
 */
import { hasSignedReasoning, opensTurn } from "../../model/message.js";
import type { Step } from "../../model/step.js";
import { isCrowded } from "../media.js";
import { compacted, compactionLine, type Keep, keepNewest, omitOlderMedia, sameStep } from "./cuts.js";
import { roomFor } from "./digest.js";
import { tokensIn, tokensUnder } from "./weight.js";
import { lastReply, loadUnder, type Moment, type Window } from "./window.js";

export interface WindowPolicy {
  keep: Keep;
  /** Whether the number of turns or tool results can trigger a step, even within the budget. */
  windowed: boolean;
  budget?: number;
  /**
   * The tokens that a step due to the turn or result count must save. Set only when appending, so that
   * stored histories are still replayed with the same steps.
   */
  leastSaving?: number;
}

/** How many tool results may pile up beyond the kept number before a step. Tuned by the replay benchmark. */
const resultSlack = ({ toolStubs }: Keep) => Math.max(8, 4 * toolStubs);

/** Shares of the budget: a step aims for `AIM`, to delay the next step, but accepts `SETTLE`. */
const AIM = 0.6;
const SETTLE = 0.85;

function isTurnBound({ entries, cutAt }: Window): boolean {
  const last = entries.findLast(
    (entry) => opensTurn(entry) || (!entry.imported && hasSignedReasoning(entry)),
  );
  return last !== undefined && last.role === "assistant" && last.seq > cutAt;
}

/** Yields ever more drastic steps, each with the share of the budget that its window must fit in. */
function* candidateSteps(
  window: Window,
  policy: WindowPolicy,
  moment: Moment,
  free: boolean,
): Generator<[Step, number]> {
  const room = roomFor(policy.budget);
  for (let keep = policy.keep; free; ) {
    const least = keep.turns === 1 && keep.toolStubs === 0;
    yield [keepNewest(window, "budget", keep, room), least ? SETTLE : AIM];
    if (least) break;
    keep = { turns: Math.ceil(keep.turns / 2), toolStubs: Math.floor(keep.toolStubs / 2) };
  }
  const round = window.entries[lastReply(window.entries)[0]];
  if (free && moment === "round" && round?.role === "assistant")
    yield [compacted(window, "budget", { from: round.seq, room }), SETTLE];
  yield [compacted(window, "budget", { from: compactionLine(window), room }), SETTLE];
}

/**
 * Picks a step that brings the window within the budget. If none does, picks the step that saves most, but
 * only if it saves a quarter of the tokens. Otherwise every request would cause another step.
 */
function stepForBudget(
  window: Window,
  policy: WindowPolicy,
  budget: number,
  moment: Moment,
  free: boolean,
): Step | undefined {
  let best: Step | undefined;
  let least: number = Number.POSITIVE_INFINITY;
  for (const [step, share] of candidateSteps(window, policy, moment, free)) {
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
    return stepForBudget(window, policy, budget, moment, free());
  if (!policy.windowed || moment === "pending" || moment === "rest") return undefined;
  const cause = turns > 2 * keep.turns ? "turns" : results > keep.toolStubs + resultSlack(keep) && "results";
  if (!cause || (leastSaving && tokensIn(window) < leastSaving) || !free()) return undefined;
  const step = keepNewest(window, cause, keep, roomFor(budget));
  if (leastSaving && tokensIn(window) - tokensUnder(window, step) < leastSaving) return undefined;
  return step.from > window.step.from || step.stubsBefore > window.step.stubsBefore ? step : undefined;
}

/** Returns the step to take before the next request, if one is due. */
export function plan(window: Window, policy: WindowPolicy, moment: Moment): Step | undefined {
  const step = forSize(window, policy, moment);
  const { media } = step ? loadUnder(window, step) : window.load;
  if (!isCrowded(media)) return step;
  const thinner = omitOlderMedia(window, step ?? sameStep(window, "images"));
  return step || loadUnder(window, thinner).media.length < media.length ? thinner : undefined;
}
