import { dirname } from "node:path";
import type { BlamedLine } from "../../review/blame.js";
import { localTime } from "../figures.js";
import type { Run } from "../invocation.js";
import { numberRange } from "../range.js";
import { safe, safeLine } from "../safe-text.js";
import { printTable } from "../table.js";

const PROMPT_WIDTH = 60;

const numberOf = ({ checkpoint, observed }: BlamedLine) =>
  checkpoint === null ? "-" : `#${checkpoint}${observed ? "*" : ""}`;

export const run: Run = async ({ operand, options, out, store: open }) => {
  const range = options.lines === undefined ? undefined : numberRange("--lines", options.lines);
  const store = await open();
  // The file's own workspace answers, which need not be this one.
  const file = store.surroundings.path(operand);
  const blame = await store.workspace(dirname(file)).blame(file, { lines: range });
  if (out.json) return out.value(blame);

  const { lines } = blame;
  const column = (value: (line: BlamedLine) => string) => {
    const width = lines.reduce((widest, line) => Math.max(widest, value(line).length), 0);
    return (line: BlamedLine) => value(line).padEnd(width);
  };
  const [number, agent, session] = [
    column(numberOf),
    column((line) => safeLine(line.agent ?? "")),
    column((line) => safeLine(line.sessionId ?? "")),
  ];
  const digits = String(lines.at(-1)?.line).length;
  const rows = lines.map((line) => {
    const who = [number(line), agent(line), session(line)].filter(Boolean).join(" ");
    const place = out.paint("dim", `${String(line.line).padStart(digits)})`);
    return `${out.paint(line.checkpoint === null ? "dim" : "cyan", who)} ${place} ${safe(line.text)}\n`;
  });
  out.write(rows.join(""));

  const known = new Map(lines.flatMap((line) => (line.checkpoint === null ? [] : [[line.checkpoint, line]])));
  if (known.size === 0) return out.note("No agent is known to have written any of these lines.");
  const checkpoints = [...known].sort(([a], [b]) => a - b).map(([, line]) => line);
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
};
