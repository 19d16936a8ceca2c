import { dirname } from "node:path";
import { localTime } from "../../model/figures.js";
import { BLAME_OPTIONS, type BlamedLine } from "../../operations/review/blame.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { printTable } from "../print/table.js";
import { safe, safeLine } from "../safe-text.js";

const PROMPT_WIDTH = 60;

const numberOf = ({ checkpoint, observed }: BlamedLine) =>
  checkpoint === null ? "-" : `#${checkpoint}${observed ? "*" : ""}`;

/** Returns each checkpoint's left margin: its number, agent and session, aligned in columns. */
function marginsOf(out: Output, authors: BlamedLine[]): Map<number | null, string> {
  const cells = authors.map((line) => [
    numberOf(line),
    safeLine(line.agent ?? ""),
    safeLine(line.sessionId ?? ""),
  ]);
  const widths = [0, 1, 2].map((at) =>
    cells.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0),
  );
  return new Map(
    authors.map(({ checkpoint }, row) => {
      const padded = (cells[row] ?? []).map((cell, at) => cell.padEnd(widths[at] ?? 0)).filter(Boolean);
      return [checkpoint, out.paint(checkpoint === null ? "dim" : "cyan", padded.join(" "))];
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
    const blame = await store.workspace(dirname(file)).blame(file, options);
    if (out.json) return out.value(blame);

    const { lines } = blame;
    const byCheckpoint = new Map(lines.map((line) => [line.checkpoint, line]));
    const margins = marginsOf(out, [...byCheckpoint.values()]);
    const digits = String(lines.at(-1)?.line).length;
    const rows = lines.map(
      ({ checkpoint, line, text }) =>
        `${margins.get(checkpoint)} ${String(line).padStart(digits)}) ${safe(text)}\n`,
    );
    out.write(rows.join(""));

    byCheckpoint.delete(null);
    if (byCheckpoint.size === 0) return out.note("No agent is known to have written any of these lines.");
    const checkpoints = [...byCheckpoint.values()].sort(
      (a, b) => Number(a.checkpoint) - Number(b.checkpoint),
    );
    out.line();
    await printTable(
      out,
      [
        { title: "CHECKPOINT", value: numberOf, style: () => "cyan" },
        { title: "TIME", value: ({ time }) => localTime(time ?? "") },
        { title: "TURN", value: ({ turnNumber }) => String(turnNumber ?? "-"), right: true },
        { title: "PROMPT", value: ({ prompt }) => prompt ?? "-", max: PROMPT_WIDTH },
      ],
      checkpoints,
    );
    if (checkpoints.some(({ observed }) => observed))
      out.line(out.paint("dim", "* changed while the agent's shell command ran"));
  },
});
