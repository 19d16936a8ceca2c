import type { CheckpointInfo } from "../../checkpoints/describe.js";
import { clip, plural } from "../../model/text.js";
import { localTime } from "../figures.js";
import { type Run, sessionOption } from "../invocation.js";
import { type Column, printTable } from "../table.js";

const SIGNS = { created: "+", modified: "", deleted: "-" };

function filesOf({ files, folders, skipped }: CheckpointInfo): string {
  const all = files.length > 0 ? files : folders.map((folder) => ({ ...folder, path: `${folder.path}/` }));
  const names = [...new Set(all.map(({ path, change }) => SIGNS[change] + path))];
  const shown = names.length === 0 ? skipped.map(({ path }) => path) : names;
  const fit = shown.join(", ").length <= 44 ? shown.length : 1;
  return (
    shown
      .slice(0, fit)
      .map((name) => clip(name, 60))
      .join(", ") + (shown.length > fit ? ` and ${shown.length - fit} more` : "")
  );
}

function notesOf({ undone, unconfirmed, pending, observed, skipped }: CheckpointInfo): string {
  const notes = [
    undone && "undone",
    unconfirmed && (pending ? "unconfirmed, or still running" : "unconfirmed"),
    observed && "observed",
  ];
  return [...notes, skipped.length > 0 && `${skipped.length} not captured`].filter(Boolean).join(", ");
}

function lines(sign: "+" | "-", field: "added" | "removed"): Column<CheckpointInfo> {
  const value = ({ files }: CheckpointInfo) =>
    files.some((file) => file[field] !== undefined)
      ? sign + files.reduce((sum, file) => sum + (file[field] ?? 0), 0)
      : "";
  return { title: sign, value, right: true, style: () => (sign === "+" ? "green" : "red") };
}

export const run: Run = async (invocation) => {
  const { options, out } = invocation;
  const store = await invocation.store();
  const workspace = store.workspace();
  const list = await workspace.checkpoints({
    session: await sessionOption(invocation),
    limit: options.limit,
  });
  if (out.json) return out.value(list);

  const { checkpoints, total, uncaptured } = list;
  const { sessions } = checkpoints.some(({ sessionId }) => sessionId)
    ? await store.list({ archived: "both", roots: false, limit: 1000 })
    : { sessions: [] };
  const names = new Map(sessions.map(({ id, name }) => [id, name]));
  const style = ({ undone }: CheckpointInfo) => (undone ? "dim" : undefined);
  const columns: Column<CheckpointInfo>[] = [
    { title: "N", value: ({ id }) => String(id), right: true, style: () => "cyan" },
    { title: "TIME", value: ({ time }) => localTime(time), style },
    {
      title: "SESSION",
      value: ({ sessionId }) => names.get(sessionId ?? "") ?? sessionId ?? "-",
      max: 24,
      style,
    },
    { title: "PROMPT", value: ({ prompt }) => prompt ?? "-", max: 32, style },
    {
      title: "TOOL",
      value: ({ tool, targets }) =>
        targets.length > 0 ? `${tool} of ${targets.toReversed().join(",")}` : tool,
      max: 24,
      style,
    },
    { title: "FILES", value: filesOf, style },
    lines("+", "added"),
    lines("-", "removed"),
    { title: "", value: notesOf, style: ({ unconfirmed }) => (unconfirmed ? "yellow" : "dim") },
  ];
  if (checkpoints.length > 0) await printTable(out, columns, checkpoints);
  if (total === 0) out.note(`No checkpoints in ${workspace.root}.`);
  if (total > checkpoints.length) out.note(`${total - checkpoints.length} more: -n ${total} shows them all.`);
  for (const { reason, commands, lastTime } of uncaptured) {
    out.note(
      `${plural(commands, "shell command")} had no checkpoint, the last at ${localTime(lastTime)}. ${reason}`,
    );
  }
};
