/** A digest's fields, and the phrases that its terminal and Markdown forms share. */
import type { Ending } from "../../model/ending.js";
import { costOf, localTime } from "../../model/figures.js";
import { plural } from "../../model/text.js";
import type { UsageTotals } from "../../sessions/usage/report.js";
import type { ChangedFile } from "../review/changed-files.js";

export interface DigestCheckout {
  /** The checkout's top folder. */
  path: string;
  /** The files that `git status` lists now, whoever changed them. */
  uncommitted: string[];
}

export interface DigestFile extends Pick<ChangedFile, "path" | "change" | "added" | "removed"> {
  /** Whether git has changes to the file that are not committed. Null if git cannot be asked. */
  uncommitted: boolean | null;
}

/** A session's work in the period, with its subagents' work included. */
export interface DigestSession {
  id: string;
  /** Its name or title or, if it began earlier and nobody named it, the task that it was given in the period. */
  title: string | null;
  source: string;
  /** The `path` of its entry in `repositories`. */
  repository: string | null;
  /** The git branch that it was last on in the period. */
  branch: string | null;
  /** The last local day of the period on which it was active, as in 2026-12-01. */
  day: string;
  updatedAt: string;
  /** How its last turn ended, even if that turn is after the period. */
  ended: Ending;
  /** The start of each prompt typed in the period, oldest first. */
  asked: { turn: number; time: string; prompt: string }[];
  files: DigestFile[];
  added: number;
  removed: number;
  /** False if the changes were read from the transcript, which does not show what commands changed. */
  exact: boolean;
  usage: UsageTotals;
}

export interface DigestRepository {
  /** The top folder of one checkout. Null for the sessions that have no working folder. */
  path: string | null;
  /** The checkouts on this machine that the sessions worked in. */
  checkouts: DigestCheckout[];
  /** The ids of the sessions on each branch. */
  branches: { name: string | null; sessions: string[] }[];
}

export interface Digest {
  since: string;
  until: string | null;
  /** In the order of `repositories` and their branches, in which unfinished and recent work comes first. */
  sessions: DigestSession[];
  repositories: DigestRepository[];
  /** The period's usage. It includes ephemeral sessions, which are not listed. */
  usage: UsageTotals;
  markdown?: string;
}

const UNFINISHED: Ending[] = ["limit", "failed", "interrupted", "running"];

export const ENDING_PHRASES: Record<Ending, string> = {
  answered: "answered",
  limit: "stopped by a limit",
  failed: "failed",
  interrupted: "interrupted",
  running: "running",
};

const moment = (time: string) => localTime(time).replace(/ 00:00$/, "");

/** Names the period, as in "since 2026-12-01". */
export const periodPhrase = ({ since, until }: Digest): string =>
  until === null ? `since ${moment(since)}` : `from ${moment(since)} until ${localTime(until)}`;

/** Sums up the digest, as in "5 sessions, ~$4.20. Unfinished: 1 failed, 2 interrupted." */
export function headline({ sessions, usage }: Digest): string {
  const unfinished = UNFINISHED.flatMap((ending) => {
    const count = sessions.filter(({ ended }) => ended === ending).length;
    return count > 0 ? `${count} ${ENDING_PHRASES[ending]}` : [];
  });
  const total = [plural(sessions.length, "session"), costOf(usage)].filter(Boolean).join(", ");
  return unfinished.length > 0 ? `${total}. Unfinished: ${unfinished.join(", ")}.` : `${total}.`;
}

/** Says how much is uncommitted in a repository's checkouts. Undefined if git could not be asked. */
export function uncommittedPhrase({ checkouts }: DigestRepository): string | undefined {
  if (checkouts.length === 0) return undefined;
  const count = checkouts.reduce((sum, { uncommitted }) => sum + uncommitted.length, 0);
  return count === 0 ? "nothing uncommitted" : `${plural(count, "file")} uncommitted`;
}

export const linesPhrase = ({ added, removed }: DigestSession): string => `+${added} -${removed}`;

export const uncommittedFiles = ({ files }: DigestSession): string[] =>
  files.flatMap(({ path, uncommitted }) => (uncommitted ? path : []));

export const NO_FOLDER = "No project";
