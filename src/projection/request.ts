/** A session's history as a provider's request. Nothing here writes, locks or waits. */

import type { Settings } from "../config/settings.js";
import { checkChoice, checkCount, TurnlogError } from "../model/errors.js";
import { TARGETS, type Target } from "../model/message.js";
import type { Summary } from "../model/summary.js";
import type { Environment } from "../workspaces/environment.js";
import { type Projection, project } from "./project.js";
import { storedSource } from "./record-source.js";
import { RENDERERS } from "./renderers/renderers.js";
import type { Requests } from "./renderers/requests.js";
import type { Renderer } from "./repairs/target.js";
import { policyOf, type RecordSource, replay, replayWhole } from "./window/replay.js";

export interface ProjectOptions<T extends Target = Target> {
  to: T;
  /** Step further, in memory, until the estimate is within this many tokens. */
  budget?: number;
  /** For Anthropic: mark where the prompt cache is written. */
  cacheBreakpoints?: boolean;
  /** Send no reasoning, as after a change of account. */
  omitReasoning?: boolean;
  /** Leave a last reply as the last message, because the caller will put a prompt after it. */
  openEnded?: boolean;
  /** Every message, with its output whole: no step, no compaction and no envelope. */
  whole?: boolean;
}

export function rendererFor<T extends Target>(options: ProjectOptions<T>): Renderer<Requests[T]> {
  checkChoice("to", options?.to, TARGETS);
  return RENDERERS[options.to];
}

export function projectFrom<Request>(
  source: RecordSource,
  settings: Settings,
  target: Renderer<Request>,
  options: Omit<ProjectOptions, "to">,
): Projection<Request> {
  const { budget, whole } = options;
  checkCount("budget", budget);
  if (whole && budget !== undefined)
    throw new TurnlogError("bad_usage", "Give a budget or ask for the whole, not both.");
  const window = whole
    ? replayWhole(source, policyOf(settings))
    : replay(source, { policy: policyOf(settings), budget });
  return project(window, target, source.blobs, options);
}

export async function projectStored<T extends Target>(
  environment: Environment,
  summary: Summary,
  options: ProjectOptions<T>,
): Promise<Projection<Requests[T]>> {
  const settings = await environment.storedSettings(summary);
  return projectFrom(storedSource(environment.home, summary.id), settings, rendererFor(options), options);
}
