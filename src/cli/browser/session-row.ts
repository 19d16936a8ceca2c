/** A session on one row. As the width shrinks, columns give way to the title. */
import { basename } from "node:path";
import type { Status, Summary } from "../../model/summary.js";
import { compact } from "../figures.js";
import type { Style } from "../output.js";
import { safeLine } from "../safe-text.js";
import type { Browser } from "./browser.js";
import { cell, spread } from "./fit.js";

const UNITS = [
  ["y", 365 * 86_400],
  ["mo", 30 * 86_400],
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
] as const;

/** Most sessions are idle, so a row speaks only of the others. */
const STATUS_STYLES: Record<Status, Style | null> = {
  idle: null,
  completed: "dim",
  running: "green",
  failed: "red",
  killed: "red",
  orphaned: "yellow",
};

function age(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])}${unit[0]}` : "now";
}

function columns(width: number, withProject: boolean, texts: [string, string, string, string]): string {
  const [project, source, messages, updated] = texts;
  const shown = [
    withProject && width >= 70 && cell(project, width >= 110 ? 20 : 12),
    width >= (withProject ? 90 : 60) && cell(source, 11),
    width >= 40 && messages.padStart(4),
    updated.padStart(4),
  ];
  return ` ${shown.filter(Boolean).join("  ")}`;
}

export const headerRow = (width: number, withProject: boolean): string =>
  spread("SESSION", columns(width, withProject, ["PROJECT", "SOURCE", "MSGS", "AGE"]), width);

export function sessionRow(
  browser: Browser,
  session: Summary,
  { width, withProject, children }: { width: number; withProject: boolean; children: number },
): string {
  const { name, status, archived, damaged, workdir, source, messages, updatedAt } = browser.masked(session);
  const style = STATUS_STYLES[status];
  const notes = [
    children > 0 && browser.paint("cyan", `+${children}`),
    archived && browser.paint("dim", "archived"),
    damaged > 0 && browser.paint("red", "damaged"),
    style && browser.paint(style, status),
  ].flatMap((note) => (note ? [` ${note}`] : []));
  const facts = columns(width, withProject, [
    safeLine(basename(workdir ?? "")),
    safeLine(source),
    compact(messages),
    age(updatedAt),
  ]);
  const label = browser.paint(name ? "bold" : undefined, browser.label(session));
  return spread(
    label,
    `${notes.join("")}${notes.length > 0 ? " " : ""}${browser.paint("dim", facts)}`,
    width,
  );
}
