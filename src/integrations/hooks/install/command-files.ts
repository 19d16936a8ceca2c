/**
 * The files that make `/turnlog-undo` a command in an agent's menu. They run nothing: the prompt hook sees the
 * command and does the work.
 */

import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { HookContract } from "../../../agents/hook-contract.js";
import { COMMAND_MARK, UNDO_COMMAND } from "../../../agents/undo-command.js";
import { changeOf, type FileChange, openAgentFile } from "./agent-file.js";

export interface CommandChange {
  path: string;
  change: FileChange;
}

/** Writes the agent's command file, or removes it. One that the user wrote is left alone, and gives null. */
export function setCommandFile(
  { undoCommand: command }: HookContract,
  folder: string,
  wanted: boolean,
  dryRun: boolean,
): CommandChange | null {
  if (!command) return null;
  const path = resolve(folder, command.file);
  const file = openAgentFile(path);
  if (file.text !== undefined && !file.text.includes(COMMAND_MARK)) return null;
  const text = wanted ? command.text : undefined;
  if (!dryRun && text !== file.text) {
    file.replace(text);
    const own = dirname(path);
    if (basename(own) === UNDO_COMMAND && existsSync(own) && readdirSync(own).length === 0) rmdirSync(own);
  }
  return { path, change: changeOf(file.text, text) };
}
