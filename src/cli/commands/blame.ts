import { dirname } from "node:path";
import { localTime } from "../../model/figures.js";
import { BLAME_OPTIONS, type BlamedLine, creditKey } from "../../operations/review/blame.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { printTable } from "../print/table.js";
import { safe, safeLine } from "../safe-text.js";

const PROMPT_WIDTH = 60;

function numberOf(line: BlamedLine): string {
  if (line.checkpoint !== null) return `#${line.checkpoint}${line.observed ? "*" : ""}`;
  return creditKey(line) === undefined ? "-" : "~";
}

/** Returns the text to print before each author's lines, by `creditKey`: checkpoint, agent and session. */
function marginsOf(out: Output, authors: BlamedLine[]): Map<string | undefined, string> {
  const cells = authors.map((line) => [
    numberOf(line),
    safeLine(line.agent ?? ""),
    safeLine(line.sessionId ?? ""),
  ]);
  const widths = [0, 1, 2].map((at) =>
    cells.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0),
  );
  return new Map(
    authors.map((line, row) => {
      const padded = (cells[row] ?? []).map((cell, at) => cell.padEnd(widths[at] ?? 0)).filter(Boolean);
      const key = creditKey(line);
      return [key, out.paint(key === undefined ? "dim" : "cyan", padded.join(" "))];
    }),
  );
}

export const blame = defineCommand({
  operand: "PATH",
  about: "show the agent, session, prompt and checkpoint behind each line",
  options: BLAME_OPTIONS,
  async run({ operand, options, out, store: open }) {
    const store = await open();
    // Use the workspace that contains the file, which may not be the current workspace.
    const file = store.surroundings.path(operand);
    const workspace = store.workspace(dirname(file));
    const blame = await workspace.blame(file, options);
    if (out.json) return out.value(blame);

    const { lines } = blame;
    const byAuthor = new Map(lines.map((line) => [creditKey(line), line]));
    const margins = marginsOf(out, [...byAuthor.values()]);
    const digits = String(lines.at(-1)?.line).length;
    const rows = lines.map(
      (each) => `${margins.get(creditKey(each))} ${String(each.line).padStart(digits)}) ${safe(each.text)}\n`,
    );
    out.write(rows.join(""));

    byAuthor.delete(undefined);
    if (byAuthor.size === 0) return out.note("No agent is known to have written any of these lines.");
    const authors = [...byAuthor.values()].sort(
      (a, b) =>
        Date.parse(a.time ?? "") - Date.parse(b.time ?? "") || Number(a.checkpoint) - Number(b.checkpoint),
    );
    const isElsewhere = (line: BlamedLine) => line.workspace !== workspace.root;
    const origin = (line: BlamedLine) => line.workspace ?? (line.time === null ? "git note" : "transcript");
    out.line();
    await printTable(
      out,
      [
        { title: "CHECKPOINT", value: numberOf, style: () => "cyan" },
        ...(authors.some(isElsewhere)
          ? [
              { title: "SESSION", value: ({ sessionId, agent }: BlamedLine) => sessionId ?? agent ?? "-" },
              { title: "FROM", value: (line: BlamedLine) => (isElsewhere(line) ? origin(line) : "here") },
            ]
          : []),
        { title: "TIME", value: ({ time }) => (time === null ? "-" : localTime(time)) },
        { title: "TURN", value: ({ turnNumber }) => String(turnNumber ?? "-"), right: true },
        { title: "PROMPT", value: ({ prompt }) => prompt ?? "-", max: PROMPT_WIDTH },
      ],
      authors,
    );
    if (authors.some(({ observed }) => observed))
      out.line(out.paint("dim", "* changed while the agent's shell command ran"));
    if (authors.some(({ exact }) => !exact))
      out.line(out.paint("dim", "~ no checkpoint: known from a transcript's edit call or a git note"));
  },
});
