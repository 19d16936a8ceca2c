import { isUtf8 } from "node:buffer";
import type { CheckpointInfo } from "../../files/describe.js";
import { describeActivity, operationName } from "../../files/git/describe.js";
import { CHECKPOINT_LIST_OPTIONS, DIFF_OPTIONS, DIFF_RANGE_OPTIONS } from "../../files/options.js";
import { TurnlogError } from "../../model/errors.js";
import { localTime } from "../../model/figures.js";
import { DRY_RUN_ONLY, parseNumberRange, wholeNumber } from "../../model/options.js";
import { clip, plural } from "../../model/text.js";
import { defineCommand, IGNORE_BAD_SETTINGS, reportChange } from "../command.js";
import { changedPath, lineCounts, printPatch } from "../print/changes.js";
import { masksPatch, printChanges } from "../print/net-changes.js";
import { type Column, printTable } from "../print/table.js";
import { safeLine } from "../safe-text.js";

const SIGNS = { created: "+", modified: "", deleted: "-" };

function filesOf({ files, folders, skipped }: CheckpointInfo): string {
  const all = files.length > 0 ? files : folders.map((folder) => ({ ...folder, path: `${folder.path}/` }));
  const names = [...new Set(all.map(({ path, change }) => SIGNS[change] + path))];
  const shown = names.length === 0 ? skipped.map(({ path }) => path) : names;
  const fit = shown.join(", ").length <= 44 ? shown.length : 1;
  const listed = shown.slice(0, fit).map((name) => clip(name, 60));
  return listed.join(", ") + (shown.length > fit ? ` and ${shown.length - fit} more` : "");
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

export const list = defineCommand({
  about: "list this workspace's checkpoints, newest first",
  options: CHECKPOINT_LIST_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  async run(invocation) {
    const { options, out } = invocation;
    const store = await invocation.store();
    const workspace = store.workspace();
    const list = await workspace.checkpoints(options);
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
      out.note(`No ${options.paths || options.since ? "such " : ""}checkpoints in ${workspace.root}.`);
    if (total > checkpoints.length)
      out.note(`${total - checkpoints.length} more: -n ${total} shows them all.`);
    for (const { reason, commands, lastTime } of uncaptured) {
      out.note(
        `${plural(commands, "shell command")} had no checkpoint, the last at ${localTime(lastTime)}. ${reason}`,
      );
    }
  },
});

function stateOf({ undone, pending, failed, unconfirmed, candidates, files }: CheckpointInfo): string {
  if (undone) return "undone";
  if (pending) return "unconfirmed, or still running";
  if (unconfirmed && candidates.length > 0)
    return `unconfirmed: commands of several sessions were running (${candidates.join(", ")})`;
  if (unconfirmed)
    return `unconfirmed: its tool ${failed ? "reported that it failed" : "never reported its end"}`;
  return files.some((file) => file.undone) ? "partly undone" : "stands";
}

export const show = defineCommand({
  operand: "N",
  about: "show N's session, prompt, command, git state and files",
  badSettings: IGNORE_BAD_SETTINGS,
  async run({ operand, out, store }) {
    const workspace = (await store()).workspace();
    const checkpoint = await workspace.checkpoint(wholeNumber("--checkpoint show", operand));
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
  },
});

export const diff = defineCommand({
  operand: "N[..M]",
  about: "show what N changed, or N to M together, as a patch that git apply takes",
  options: { ...DIFF_OPTIONS, ...DIFF_RANGE_OPTIONS },
  badSettings: IGNORE_BAD_SETTINGS,
  async run({ operand, options, out, store }) {
    const range = parseNumberRange("--checkpoint diff", operand);
    const mask = masksPatch(out);
    if (operand.includes("..") || options.stat) {
      if (options.current)
        throw new TurnlogError("bad_usage", "--current takes one checkpoint, and no --stat.");
      const changes = await (await store()).workspace().diffRange(range, { stat: options.stat, mask });
      return printChanges(out, changes, options.stat);
    }
    const workspace = (await store()).workspace();
    const { checkpoint, patch } = await workspace.diff(range.from, { current: options.current, mask });
    const patchText = Buffer.from(patch).toString();
    if (out.json)
      out.value({
        checkpoint,
        patch: patchText,
        patchBase64: isUtf8(patch) ? undefined : Buffer.from(patch).toString("base64"),
      });
    else if (out.terminal) printPatch(out, patchText);
    else out.writeExact(patch);
    for (const { path, reason } of checkpoint.skipped)
      out.note(`${path} changed too, but was not captured: ${reason}.`);
  },
});

export const recover = defineCommand({
  about: "roll back a write or an undo that was interrupted",
  options: DRY_RUN_ONLY,
  badSettings: IGNORE_BAD_SETTINGS,
  async run(invocation) {
    const recovered = await (await invocation.store()).workspace().recover(invocation.options);
    if (!recovered) return invocation.out.result({ recovered }, "Nothing was interrupted.");
    reportChange(
      invocation,
      { recovered },
      "The files and their checkpoints agree again.",
      "Would roll back a write or an undo that was interrupted.",
    );
  },
});
