import type { CheckpointInfo } from "../../checkpoints/describe.js";
import { clip, plural } from "../../model/text.js";
import { parseWhen } from "../../model/when.js";
import { localTime } from "../figures.js";
import { type Run, sessionOption } from "../invocation.js";
import { operationName } from "../show-git.js";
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

function notesOf({ undone, unconfirmed, pending, observed, skipped, files, git }: CheckpointInfo): string {
  const notes = [
    undone ? "undone" : files.some((file) => file.undone) && "partly undone",
    ...new Set(git.flatMap(({ operations }) => operations.map((each) => `git ${operationName(each)}`))),
    unconfirmed && (pending ? "unconfirmed, or still running" : "unconfirmed"),
    observed && "observed",
  ];
  return [...notes, skipped.length > 0 && `${skipped.length} not captured`].filter(Boolean).join(", ");
}

function lines(sign: "+" | "-", field: "added" | "removed"): Column<CheckpointInfo> {
  const value = ({ files, lines }: CheckpointInfo) =>
    lines && files.some((file) => file[field] !== undefined) ? sign + lines[field] : "";
  return { title: sign, value, right: true, style: () => (sign === "+" ? "green" : "red") };
}

export const run: Run = async (invocation) => {
  const { options, out } = invocation;
  const store = await invocation.store();
  const workspace = store.workspace();
  const list = await workspace.checkpoints({
    session: await sessionOption(invocation),
    limit: options.limit,
    paths: options.path,
    since: options.since === undefined ? undefined : parseWhen("--since", options.since),
  });
  if (out.json) return out.value(list);

  const { checkpoints, total, uncaptured } = out.masked(list);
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
      value: ({ tool, targets, command }) =>
        targets.length > 0
          ? `${tool} of ${targets.toReversed().join(",")}`
          : command
            ? `${tool}: ${command}`
            : tool,
      max: 44,
      style,
    },
    { title: "FILES", value: filesOf, style },
    lines("+", "added"),
    lines("-", "removed"),
    { title: "", value: notesOf, style: ({ unconfirmed }) => (unconfirmed ? "yellow" : "dim") },
  ];
  if (checkpoints.length > 0) await printTable(out, columns, checkpoints);
  if (total === 0)
    out.note(`No ${options.path || options.since ? "such " : ""}checkpoints in ${workspace.root}.`);
  if (total > checkpoints.length) out.note(`${total - checkpoints.length} more: -n ${total} shows them all.`);
  for (const { reason, commands, lastTime } of uncaptured) {
    out.note(
      `${plural(commands, "shell command")} had no checkpoint, the last at ${localTime(lastTime)}. ${reason}`,
    );
  }
};
