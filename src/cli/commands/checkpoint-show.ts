import type { CheckpointInfo } from "../../checkpoints/describe.js";
import { localTime } from "../figures.js";
import type { Run } from "../invocation.js";
import { wholeNumber } from "../parse.js";
import { safeLine } from "../safe-text.js";
import { changedPath, lineCounts } from "../show-changes.js";
import { describeActivity } from "../show-git.js";

function stateOf({ undone, pending, failed, unconfirmed, files }: CheckpointInfo): string {
  if (undone) return "undone";
  if (pending) return "unconfirmed, or still running";
  if (unconfirmed)
    return `unconfirmed: its tool ${failed ? "reported that it failed" : "never reported its end"}`;
  return files.some((file) => file.undone) ? "partly undone" : "stands";
}

export const run: Run = async ({ operand, out, store }) => {
  const checkpoint = await (await store()).workspace().checkpoint(wholeNumber("--checkpoint show", operand));
  if (out.json) return out.value(checkpoint);

  const { id, time, sessionId, turnNumber, prompt, tool, targets, command, git, files, folders, skipped } =
    checkpoint;
  const facts: [string, string | number | null][] = [
    ["checkpoint", id],
    ["time", localTime(time)],
    ["state", stateOf(checkpoint)],
    ["session", sessionId],
    ["turn", turnNumber],
    ["prompt", prompt],
    ["tool", targets.length > 0 ? `${tool} of ${targets.toReversed().join(", ")}` : tool],
    ["command", command],
    ...git.map((activity): [string, string] => ["git", describeActivity(activity)]),
  ];
  for (const [label, value] of facts)
    if (value !== null && value !== "")
      out.line(`${out.paint("dim", label.padEnd(10))}  ${safeLine(String(value))}`);
  out.line("");
  for (const file of [...files, ...folders.map((folder) => ({ ...folder, path: `${folder.path}/` }))]) {
    const note = file.undone ? out.paint("dim", "  (undone)") : "";
    out.line(`  ${changedPath(out, file)}${lineCounts(out, file)}${note}`);
  }
  for (const { path, reason } of skipped)
    out.line(`  ${out.paint("dim", safeLine(`${path} was not captured: ${reason}`))}`);
};
