/** Chooses a session's title, preferring text that tells the session apart from others. */
import { textOf } from "../model/message.js";
import type { RecordOf } from "../model/records.js";
import { gist } from "../model/text.js";

const TITLE_CHARS = 120;
/** A later prompt with fewer words than this usually replies to a question, and names no task. */
const LEAST_WORDS = 3;

/** The words of greetings, of assent, and of the git chores that any session may be asked to do. */
const ROUTINE_WORDS = new Set(
  `a add again ahead all also an and branch both can carry change changes code commit commits continue could
  create current do done draft everything files for git github go going good great hello hey hi i is it keep
  let lets lgtm looks main make master me message my new nice no now ok okay on open origin our please pls pr
  proceed pull push remote request resume retry s so stage staged sure thank thanks that the them then there
  these this those to try up us we with work y yeah yep yes you your`.split(/\s+/),
);

/** Claude Code starts a new session with this text when a plan is accepted. The plan's heading follows. */
const PLAN_HEADING = /^Implement the following plan:\s+(?:#+ )?(?:Plan: )?(.+)/;

/** The texts in a session's messages that may become its title. */
export interface TitleCandidates {
  /** The gist of the first prompt that a person typed to the model, rather than as a host's command. */
  firstPrompt?: string;
  firstCommand?: string;
  /** Set if `firstPrompt` is routine: the first later prompt that is not. */
  laterPrompt?: string;
  /** The heading of the first plan that the session was told to implement. */
  plan?: string;
  /** Set if `plan` came before any typed prompt, so that the plan is the task and the prompts only follow it up. */
  beganWithPlan?: boolean;
}

const wordsOf = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Whether a prompt could have been typed in any session, as "Commit and push all changes" could. */
export const isRoutine = (prompt: string): boolean =>
  wordsOf(prompt).every((word) => ROUTINE_WORDS.has(word));

export const promptGist = (message: RecordOf<"message">): string =>
  gist(message.typed ?? textOf(message.content), TITLE_CHARS).toWellFormed();

/** Notes the gist of a prompt that opens a turn. */
export function notePrompt(candidates: TitleCandidates, prompt: string, isCommand: boolean): void {
  if (prompt === "") return;
  if (isCommand) candidates.firstCommand ??= prompt;
  else if (candidates.firstPrompt === undefined) candidates.firstPrompt = prompt;
  else if (candidates.laterPrompt === undefined && isRoutine(candidates.firstPrompt)) {
    // Languages that put no spaces between words are judged by length.
    const isLong = wordsOf(prompt).length >= LEAST_WORDS || /\p{Lo}{6}/u.test(prompt);
    if (isLong && !isRoutine(prompt)) candidates.laterPrompt = prompt;
  }
}

/** Notes the heading of an accepted plan, if this injected message has one. */
export function notePlan(candidates: TitleCandidates, message: RecordOf<"message">): void {
  const heading = PLAN_HEADING.exec(textOf(message.content))?.[1];
  if (!heading) return;
  candidates.plan ??= gist(heading, TITLE_CHARS).toWellFormed();
  if (candidates.firstPrompt === undefined) candidates.beganWithPlan = true;
}

type Titled = TitleCandidates & {
  title?: string;
  agentTitle?: string;
  parentId?: string;
  announced?: string;
};

/**
 * A title that was set wins. Otherwise the first prompt is preferred to the agent's own title, unless that
 * prompt is routine, or the session is a subagent's, where no person typed the prompt.
 */
export function titleOf(state: Titled): string | undefined {
  const { title, agentTitle, firstPrompt, plan } = state;
  if (title !== undefined) return title;
  if (state.parentId !== undefined && agentTitle !== undefined) return agentTitle;
  if (firstPrompt === undefined || state.beganWithPlan)
    return plan ?? state.firstCommand ?? state.announced ?? agentTitle;
  if (!isRoutine(firstPrompt)) return firstPrompt;
  // opencode calls a session "New session - DATE" until it has a title.
  const isTelling = agentTitle && !isRoutine(agentTitle) && !agentTitle.startsWith("New session - ");
  return plan ?? (isTelling ? agentTitle : undefined) ?? state.laterPrompt ?? firstPrompt;
}
