/** The columns of a list of sessions. One that would say the same of every session is left out. */

import { compact, localTime } from "../../model/figures.js";
import type { Status, Summary } from "../../model/summary.js";
import { totalTokens } from "../../model/usage.js";
import type { Style } from "../output.js";
import { type Column, TITLE_WIDTH } from "./table.js";

/** Messages cost something, so a session that has some and no tokens was not told how many. */
export const isUsageUnknown = ({ messages, usage }: Summary) => messages > 0 && totalTokens(usage) === 0;

const NONE = "-";
const DETAIL_WIDTH = 28;
/** A profile or a branch earns its column only if this share of the sessions have one. */
const WORTH_SHOWING = 0.2;

const STATUS_STYLES: Partial<Record<Status, Style>> = {
  running: "green",
  failed: "red",
  killed: "red",
  orphaned: "yellow",
};

export const statusOf = ({ status, archived, damaged }: Summary): string =>
  [status, archived && "archived", damaged > 0 && "damaged"].filter(Boolean).join(", ");

/** A folder's own name says the most. Its parent's is added where there is room. */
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
    value: statusOf,
    style: (session) => STATUS_STYLES[session.status],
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
    ...[
      detail("AGENT", ({ source }) => source),
      detail("MACHINE", ({ machine }) => machine ?? "here"),
      project,
    ].filter(differs),
    // Branches of different projects have nothing to do with one another.
    ...(differs(project) ? [profile] : [branch, profile]).filter(differs).filter(isFilled),
    ...(sessions.some((session) => statusOf(session) !== "idle") ? [status] : []),
    { title: "UPDATED", value: ({ updatedAt }) => localTime(updatedAt) },
    { title: "MESSAGES", value: ({ messages }) => String(messages), right: true },
    {
      title: "TOKENS",
      value: (session) => (isUsageUnknown(session) ? "-" : compact(totalTokens(session.usage))),
      right: true,
    },
  ];
}
