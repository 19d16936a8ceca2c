/** Chooses the columns of a session list, omitting those that would tell the reader little. */

import type { Ending } from "../../model/ending.js";
import { compact, localTime } from "../../model/figures.js";
import type { Status, Summary } from "../../model/summary.js";
import { totalTokens } from "../../model/usage.js";
import type { Style } from "../output.js";
import { type Column, TITLE_WIDTH } from "./table.js";

/** A session with messages but no tokens is taken to have left its usage unrecorded. */
export const isUsageUnknown = ({ messages, usage }: Summary) => messages > 0 && totalTokens(usage) === 0;

const NONE = "-";
const DETAIL_WIDTH = 28;
/** The profile and branch columns are shown only if at least this share of the sessions have a value. */
const WORTH_SHOWING = 0.2;

export const STATE_STYLES: Record<Status | Ending, Style | undefined> = {
  idle: undefined,
  answered: undefined,
  completed: "dim",
  running: "green",
  failed: "red",
  killed: "red",
  limit: "red",
  interrupted: "yellow",
  orphaned: "yellow",
};

/** Returns the one word that lists show: how the session ended if it is idle, and otherwise its status. */
export const stateOf = ({ status, ended }: Summary): Status | Ending =>
  status === "idle" ? (ended ?? status) : status;

/** Adds the marks of an archived or damaged session to `word`. */
export const withMarks = (word: string, { archived, damaged }: Summary): string =>
  [word, archived && "archived", damaged > 0 && "damaged"].filter(Boolean).join(", ");

/** Shortens a path to the folder's name, preceded by its parent's name if both fit. */
function shortFolder(path: string): string {
  const [name = path, parent] = path.split(/[/\\]/).filter(Boolean).reverse();
  return parent !== undefined && parent.length + name.length < DETAIL_WIDTH ? `${parent}/${name}` : name;
}

const detail = (title: string, value: (session: Summary) => string | null | undefined): Column<Summary> => ({
  title,
  value: (session) => value(session) || NONE,
  max: DETAIL_WIDTH,
  min: 14,
});

export function sessionColumns(sessions: Summary[]): Column<Summary>[] {
  const differs = ({ value }: Column<Summary>) => new Set(sessions.map(value)).size > 1;
  const isFilled = ({ value }: Column<Summary>) =>
    sessions.filter((session) => value(session) !== NONE).length >= WORTH_SHOWING * sessions.length;
  const project = detail("PROJECT", ({ workdir }) => workdir && shortFolder(workdir));
  const branch = detail("BRANCH", ({ branches }) => branches.at(-1));
  const profile = detail("PROFILE", (session) => session.profile);
  const status: Column<Summary> = {
    title: "STATUS",
    value: (session) => withMarks(stateOf(session), session),
    style: (session) => STATE_STYLES[stateOf(session)],
  };
  return [
    { title: "ID", value: ({ id }) => id, style: () => "cyan" },
    {
      title: "NAME",
      value: ({ name, title }) => name ?? title ?? NONE,
      max: TITLE_WIDTH,
      min: 24,
      style: ({ name }) => (name ? "bold" : undefined),
    },
    ...(sessions.some(({ scope }) => scope !== null) ? [detail("SCOPE", ({ scope }) => scope)] : []),
    ...[
      detail("AGENT", ({ source }) => source),
      detail("MACHINE", ({ machine }) => machine ?? "here"),
      project,
    ].filter(differs),
    // Omit the branch column across projects, whose branches are unrelated.
    ...(differs(project) ? [profile] : [branch, profile]).filter(differs).filter(isFilled),
    ...(sessions.some((session) => !["idle", "answered"].includes(status.value(session))) ? [status] : []),
    { title: "UPDATED", value: ({ updatedAt }) => localTime(updatedAt) },
    { title: "MESSAGES", value: ({ messages }) => String(messages), right: true },
    {
      title: "TOKENS",
      value: (session) => (isUsageUnknown(session) ? "-" : compact(totalTokens(session.usage))),
      right: true,
    },
  ];
}
