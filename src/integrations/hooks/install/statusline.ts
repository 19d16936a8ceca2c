/** Adds turnlog's status line to Claude Code's settings, and removes it. Claude Code has room for only one. */
import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { type HookLaunch, statusLineCommand } from "./command.js";
import type { HookFile } from "./hook-files.js";
import { appendTo, removeNode, replaceNode } from "./settings.js";

type Installed = ReturnType<HookFile["install"]>;

/** Whether `withStatusLine` wrote this command, or it is a plain `turnlog --statusline`. */
const isOurs = (command: unknown) =>
  typeof command === "string" &&
  /^(?:(?:npx (?:-y )?)?turnlog --statusline|.*turnlog\.js'? --statusline \|\| .*turnlog\.js'? --statusline|node ['"].*turnlog\.js['"](?: --home .*)? --statusline)$/.test(
    command,
  );

function find(text: string): { root?: Node; setting?: Node; own?: Node } {
  const root = parseTree(text, [], { allowTrailingComma: true });
  // With a duplicate key, Claude Code reads the last value.
  const setting = root?.children?.findLast(({ children }) => children?.[0]?.value === "statusLine");
  const value = setting?.children?.[1];
  const command = value && findNodeAtLocation(value, ["command"]);
  return { root, setting, own: isOurs(command?.value) ? command : undefined };
}

/**
 * Updates turnlog's status line in valid settings or, if `wanted`, adds it. Any other status line is left
 * alone, and `todo` then says how to use both.
 */
export function withStatusLine({ text, todo }: Installed, launch: HookLaunch, wanted = false): Installed {
  const { root, setting, own } = find(text);
  if (own) return { text: replaceNode(text, own, statusLineCommand(launch)), todo };
  if (!wanted || !root) return { text, todo };
  if (!setting) {
    const value = { type: "command", command: statusLineCommand(launch) };
    return { text: appendTo(text, root, value, "statusLine"), todo };
  }
  const advice =
    'Remove "statusLine" from the settings and run this again, or have your own pipe its input to "turnlog --statusline".';
  return {
    text,
    todo: [...todo, `Claude Code already has a status line, so turnlog's was not installed. ${advice}`],
  };
}

export function withoutStatusLine(text: string): string {
  const { setting, own } = find(text);
  return setting && own ? removeNode(text, setting) : text;
}
