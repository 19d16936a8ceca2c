/** Turns a session's history into a provider's request, without writing or locking anything. */

import type { Settings } from "../config/settings.js";
import { TARGETS, type Target } from "../model/message.js";
import { boolean, checkOptions, choice, count, type OptionsOf } from "../model/options.js";
import type { RecordSource } from "../sessions/record-source.js";
import { type Projection, project } from "./project.js";
import { aiSdk } from "./renderers/ai-sdk.js";
import { anthropic } from "./renderers/anthropic.js";
import { gemini } from "./renderers/gemini.js";
import { openaiChat } from "./renderers/openai-chat.js";
import { openaiResponses } from "./renderers/openai-responses.js";
import type { Requests } from "./renderers/requests.js";
import type { Renderer } from "./repairs/target.js";
import { policyOf, replay, replayWhole } from "./window/replay.js";

export const REQUEST_OPTIONS = {
  to: choice(TARGETS).flag("--to F", "the provider's shape").required(),
  budget: count(1).flag("--budget TOKENS", "step further, in memory, until the estimate is within this"),
  cacheBreakpoints: boolean().flag(
    "--cache-breakpoints",
    "for Anthropic: mark where the prompt cache is written",
  ),
  omitReasoning: boolean().flag("--omit-reasoning", "send no reasoning, as after a change of account"),
  openEnded: boolean().flag(
    "--open-ended",
    "leave a last reply as the last message, to put a prompt after it",
  ),
  whole: boolean()
    .flag("--whole", "every message, with its output whole: no step and no compaction")
    .excludes("budget"),
};
export type ProjectOptions<T extends Target = Target> = OptionsOf<typeof REQUEST_OPTIONS> & { to: T };

export const RENDERERS: { [T in Target]: Renderer<Requests[T]> } = {
  anthropic,
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  gemini,
  "ai-sdk": aiSdk,
};

export function rendererFor<T extends Target>(options: ProjectOptions<T>): Renderer<Requests[T]> {
  checkOptions("project", REQUEST_OPTIONS, options);
  return RENDERERS[options.to];
}

export function projectFrom<Request>(
  source: RecordSource,
  settings: Settings,
  target: Renderer<Request>,
  options: Omit<ProjectOptions, "to">,
): Projection<Request> {
  const { budget, whole } = options;
  const window = whole
    ? replayWhole(source, policyOf(settings))
    : replay(source, { policy: policyOf(settings), budget });
  return project(window, target, source.blobs, options);
}
