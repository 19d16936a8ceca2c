import { costOf } from "../../model/figures.js";
import { choice } from "../../model/options.js";
import { plural } from "../../model/text.js";
import {
  COMMITS_OPTIONS,
  type Commit,
  type CommitSession,
  type Commits,
  shareOf,
} from "../../operations/commits/commits.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { safeLine } from "../safe-text.js";

const SHORT_SHA = 10;
const INFERRED = "from a transcript or a git note, and not from a checkpoint";

const totalOf = ({ commits, total }: Commits): string =>
  `${plural(commits.length, "commit")}: ${shareOf(total)}.${
    commits.length > 1 && costOf(total.usage)
      ? " A turn behind several commits counts once in this total."
      : ""
  }`;

const hasInferred = (commits: Commit[]) =>
  commits.some(({ sessions }) => sessions.some(({ exact }) => !exact));

function printReport(out: Output, report: Commits): void {
  for (const commit of report.commits) {
    out.line(
      `${out.paint("cyan", commit.sha.slice(0, SHORT_SHA))} ${out.paint("bold", safeLine(commit.subject))}`,
    );
    out.line(`  ${shareOf(commit)}`);
    for (const { id, agent, title, lines, prompts, exact } of commit.sessions) {
      const about = [id, agent, `${plural(lines, "line")}${exact ? "" : "*"}`, title];
      out.line(`  ${safeLine(about.filter(Boolean).join("  "))}`);
      for (const { turn, text } of prompts)
        out.line(`    ${out.paint("dim", `turn ${turn ?? "?"}`)}  ${safeLine(text)}`);
    }
    out.line();
  }
  if (report.commits.length > 1) out.line(totalOf(report));
  if (hasInferred(report.commits)) out.line(out.paint("dim", `* ${INFERRED}`));
}

/** Wraps untrusted text in a code span, where GitHub ignores HTML, images, mentions and issue references. */
function codeSpan(text: string): string {
  const line = safeLine(text).trim() || "(empty)";
  const longest = (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = "`".repeat(longest + 1);
  return longest === 0 ? `${fence}${line}${fence}` : `${fence} ${line} ${fence}`;
}

/** Escapes a cost for GitHub, which reads `~…~` as struck out, `$…$` as mathematics and `<` as HTML. */
const escapeCost = (text: string): string => text.replace(/[~$<]/g, "\\$&");

/** Returns a pull request's description: the total, each session's prompts, and the commits, oldest first. */
function description(report: Commits): string {
  const commits = report.commits.toReversed();
  const bySession = new Map<string, CommitSession[]>();
  for (const part of commits.flatMap(({ sessions }) => sessions))
    bySession.set(part.id, [...(bySession.get(part.id) ?? []), part]);

  const lines = ["## How this was made", "", escapeCost(totalOf(report))];
  if (bySession.size > 0) lines.push("", "### Prompts", "");
  for (const [id, parts] of bySession) {
    const count = parts.reduce((total, part) => total + part.lines, 0);
    const mark = parts.every(({ exact }) => exact) ? "" : "\\*";
    lines.push(
      `- ${codeSpan(parts[0]?.agent ?? "unknown")} session ${codeSpan(id)}, ${plural(count, "line")}${mark}`,
    );
    const prompts = new Map(parts.flatMap((part) => part.prompts).map(({ turn, text }) => [turn ?? 0, text]));
    for (const [, text] of [...prompts].sort(([a], [b]) => a - b)) lines.push(`  - ${codeSpan(text)}`);
  }
  lines.push("", "### Commits", "");
  for (const commit of commits)
    lines.push(
      `- ${commit.sha.slice(0, SHORT_SHA)} ${codeSpan(commit.subject)}: ${escapeCost(shareOf(commit))}`,
    );
  if (hasInferred(commits)) lines.push("", `\\* ${INFERRED}`);
  return `${lines.join("\n")}\n`;
}

export const commits = defineCommand({
  operand: "[REV|A..B]",
  about: "show the sessions, prompts and cost behind each commit; by default, this branch's own",
  options: COMMITS_OPTIONS,
  flags: { to: choice(["markdown"]).flag("--to T", "print a pull request's description").excludes("json") },
  async run({ words, options, flags, out, store }) {
    const report = await (await store()).workspace().commits(words[0], options);
    if (out.json) return out.value(report);
    if (report.commits.length === 0)
      return out.note(
        words[0] === undefined
          ? "This branch has no commits of its own. Name a commit or a range: turnlog --commits HEAD"
          : "That range has no commits.",
      );
    if (flags.to) out.write(description(report));
    else printReport(out, report);
  },
});
