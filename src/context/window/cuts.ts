/** The steps that can be taken from a window. Each is only a proposal until it is taken. */
import { opensTurn } from "../../model/message.js";
import { type Recap, RULES, type Step, type StepCause } from "../../model/step.js";
import { partsOf, type WindowEntry } from "../entry.js";
import { isCrowded, type Media } from "../media.js";
import { digestText, handoffText } from "./digest.js";
import { type ProjectFacts, remember, withSurroundings } from "./recap.js";
import { isResult, lastReply, mediaIn, momentOf, shown, type Window } from "./window.js";

export interface Keep {
  turns: number;
  toolStubs: number;
}

/** The same window again, for a change that is not to the messages. */
export function sameStep({ step }: Window, cause: StepCause): Step {
  const { from, stubsBefore, mediaBefore, digest, recap, instructions, pins, setup, compaction } = step;
  const cuts = { from, stubsBefore, mediaBefore };
  return { type: "step", rules: RULES, cause, ...cuts, digest, recap, instructions, pins, setup, compaction };
}

/** The system messages that open a session. They outlast every step. */
export function openingOf({ step, entries }: Window): WindowEntry[] {
  const end = entries.findIndex(({ role }) => role !== "system");
  return step.from > 0 ? [] : entries.slice(0, end < 0 ? undefined : end);
}

/** A step that lets the messages before `from` go. Its digest is still to be written. */
function retiring(window: Window, cause: StepCause, from: number): Step {
  const opening = openingOf(window);
  const leaving = window.entries.slice(opening.length).filter(({ seq }) => seq < from);
  const next = window.entries.find(({ seq }) => seq >= from);
  const instructions = opening.map(({ role, shape, origin, extra, imported, ...entry }) => ({
    role,
    content: partsOf({ role, ...entry }, "text"),
    ...(imported ? {} : { shape, origin, extra }),
  }));
  return {
    ...sameStep(window, cause),
    from,
    recap: remember(window.step.recap, leaving, next),
    instructions: [...window.step.instructions, ...instructions],
  };
}

/** What follows the model's last reply has not been shown to it yet, and no step may hide it. */
function unseenFrom({ entries, last }: Window): number {
  const [start, end] = lastReply(entries);
  const answered = entries.slice(end).some(({ content }) => content.some(isResult));
  return entries[answered ? start : end]?.seq ?? last + 1;
}

/** Where the round that holds the oldest of the newest `kept` results begins. */
function stubLine(window: Window, kept: number): number {
  const { entries } = window;
  let index = entries.length;
  let left = kept;
  while (index > 0 && left > 0) left -= entries[--index]?.content.filter(isResult).length ?? 0;
  const line = kept === 0 ? window.last + 1 : (entries[lastReply(entries, index)[0]]?.seq ?? 0);
  return Math.max(window.step.stubsBefore, Math.min(line, unseenFrom(window)));
}

/** Keeps the newest turns and, in them, the newest results. */
export function narrowed(window: Window, cause: StepCause, keep: Keep, room: number): Step {
  const prompts = window.entries.filter(opensTurn);
  const stubsBefore = stubLine(window, keep.toolStubs);
  // After a cut within a turn, the window opens with the rest of that turn.
  const partial = window.step.from > 0 && window.entries[0] !== prompts[0] ? 1 : 0;
  const oldest = prompts.length + partial > keep.turns ? prompts.at(-keep.turns) : undefined;
  if (!oldest) return { ...sameStep(window, cause), stubsBefore };
  const step = retiring(window, cause, oldest.seq);
  const recap: Recap = { ...step.recap, open: [] };
  const write = step.compaction === undefined ? digestText : handoffText;
  return { ...step, stubsBefore, recap, digest: write(recap, step.from, room) };
}

/** Lets the older pictures go, until those that stay leave room for as many again. */
export function thinned(window: Window, step: Step): Step {
  const kept: Media[] = [];
  const last = window.entries.findLast((entry) => {
    kept.push(...mediaIn(window, shown(entry, step)));
    return isCrowded(kept, 0.5);
  });
  const mediaBefore = Math.min((last?.seq ?? 0) + 1, unseenFrom(window));
  return { ...step, mediaBefore: Math.max(step.mediaBefore, mediaBefore) };
}

/** Where a compaction cuts: after everything but a prompt with no reply, or calls that await their results. */
export function compactionLine(window: Window): number {
  const [start, end] = lastReply(window.entries);
  const moment = momentOf(window);
  if (moment === "prompt") return window.entries.slice(end).find(opensTurn)?.seq ?? 0;
  return moment === "pending" ? (window.entries[start]?.seq ?? 0) : window.last + 1;
}

export interface Compacting extends ProjectFacts {
  from: number;
  room: number;
  prose?: string;
}

/** Puts a handoff in place of the messages before `from`. */
export function compacted(window: Window, cause: StepCause, options: Compacting): Step {
  const step = retiring(window, cause, Math.max(options.from, window.step.from));
  const recap = withSurroundings({ ...step.recap, prose: options.prose ?? step.recap.prose }, options);
  const unseen = window.entries.slice(lastReply(window.entries)[1]).filter(({ seq }) => seq < step.from);
  return { ...step, recap, digest: handoffText(recap, step.from, options.room, { unseen }) };
}
