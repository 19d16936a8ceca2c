import { parseRange } from "../../model/when.js";
import { type Run, sessionOperand } from "../invocation.js";
import { numberRange } from "../range.js";
import { masksPatch, printChanges } from "../show-net-changes.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const changes = await (await store()).changes({
    session: (await sessionOperand(invocation)) || undefined,
    turns: options.turns === undefined ? undefined : numberRange("--turns", String(options.turns)),
    paths: options.path,
    project: options.project,
    ...parseRange(options, "--"),
    stat: options.stat,
    mask: masksPatch(out),
  });
  printChanges(out, changes, options.stat);
};
