import { isUtf8 } from "node:buffer";
import type { CheckpointInfo } from "../../files/describe.js";
import { describeActivity, operationName } from "../../files/git/describe.js";
import {
  CHECKPOINT_LIST_OPTIONS,
  DIFF_OPTIONS,
  DIFF_RANGE_OPTIONS,
  FILE_AT_OPTIONS,
  SOURCE_OPTIONS,
} from "../../files/options.js";
import { TurnlogError } from "../../model/errors.js";
import { localTime } from "../../model/figures.js";
import { DRY_RUN_ONLY, parseNumberRange, wholeNumber } from "../../model/options.js";
import { clip, plural } from "../../model/text.js";
import { defineCommand, IGNORE_BAD_SETTINGS, reportChange } from "../command.js";
import { changedPath, lineCounts, printPatch } from "../print/changes.js";
import { masksPatch, printChanges } from "../print/net-changes.js";
import { explainEarlier, explainElsewhere, reversedBy } from "../print/reversal.js";
import { type Column, printTable } from "../print/table.js";
import { safe, safeLine } from "../safe-text.js";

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

function toolOf(checkpoint: CheckpointInfo, separator: string): string {
  const targets = reversedBy(checkpoint).toReversed().join(separator);
  return targets ? `${checkpoint.tool} of ${targets}` : checkpoint.tool;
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
        value: (each) => toolOf(each, ",") + (each.command ? `: ${each.command}` : ""),
        max: 44,
        style,
      },
      { title: "FILES", value: filesOf, style },
      lines("+", "added"),
      lines("-", "removed"),
      { title: "", value: notesOf, style: ({ unconfirmed }) => (unconfirmed ? "yellow" : "dim") },
    ];
    const foreign = new Map(
      checkpoints.flatMap((each) => (each.foreignRoot ? [[each.checkout, each.foreignRoot]] : [])),
    );
    if (foreign.size > 0)
      columns.splice(1, 0, { title: "CHECKOUT", value: ({ checkout }) => checkout, style });
    if (checkpoints.length > 0) await printTable(out, columns, checkpoints);
    for (const [id, root] of foreign)
      out.note(
        `Checkout ${id} was at ${safeLine(root)}, and is gone or on another machine. Its numbers need --session or --checkout.`,
      );
    if (total === 0 && list.elsewhere.length > 0) explainElsewhere(out, list.elsewhere);
    else if (total === 0)
      out.note(`No ${options.paths || options.since ? "such " : ""}checkpoints in ${workspace.root}.`);
    explainEarlier(out, list.earlier);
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
  options: SOURCE_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  async run({ operand, options, out, store }) {
    const workspace = (await store()).workspace();
    const checkpoint = await workspace.checkpoint(wholeNumber("--checkpoint show", operand), options);
    if (out.json) return out.value(checkpoint);

    const { id, time, sessionId, turnNumber, prompt, command, git, files, folders, skipped } = checkpoint;
    const facts: [string, string | number | null][] = [
      ["checkpoint", id],
      ["made in", checkpoint.foreignRoot],
      ["time", localTime(time)],
      ["state", stateOf(checkpoint)],
      ["session", sessionId],
      ["turn", turnNumber],
      ["prompt", prompt],
      ["tool", toolOf(checkpoint, ", ")],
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
    const shared = { session: options.session, checkout: options.checkout, mask: masksPatch(out) };
    if (operand.includes("..") || options.stat) {
      if (options.current)
        throw new TurnlogError("bad_usage", "--current takes one checkpoint, and no --stat.");
      const changes = await (await store()).workspace().diffRange(range, { ...shared, stat: options.stat });
      return printChanges(out, changes, options.stat);
    }
    const workspace = (await store()).workspace();
    const { checkpoint, patch } = await workspace.diff(range.from, { ...shared, current: options.current });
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

export const cat = defineCommand({
  operand: "N PATH",
  about: "print a file as N left it",
  options: FILE_AT_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  async run({ words: [number = "", path = ""], options, out, store }) {
    const id = wholeNumber("--checkpoint cat", number);
    const workspace = (await store()).workspace();
    const content = Buffer.from(await workspace.fileAt(id, path, { ...options, mask: masksPatch(out) }));
    if (out.json)
      out.value({
        path,
        text: content.toString(),
        base64: isUtf8(content) ? undefined : content.toString("base64"),
      });
    else if (!out.terminal) out.writeExact(content);
    else out.line(safe(content.toString()).replace(/\n$/, ""));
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
