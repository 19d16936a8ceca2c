/**
 * The files that make `/turnlog-undo` a command in an agent's menu. They run nothing: the prompt hook sees the
 * command and does the work. pi's extension registers its own, and Codex has no such commands.
 */
import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Agent } from "../contracts.js";
import { UNDO_COMMAND, UNDO_DESCRIPTION } from "../undo-command.js";
import { openAgentFile } from "./agent-file.js";

const MARK = "# Written by turnlog --install-hooks, which overwrites any edits.";

const COMMAND_FILES: Partial<Record<Agent, { file: string; text: string }>> = {
  "claude-code": {
    file: `skills/${UNDO_COMMAND}/SKILL.md`,
    text: `---
${MARK}
description: ${UNDO_DESCRIPTION}
argument-hint: "[--path P] [--skip-conflicts] [--dry-run] [--redo]"
disable-model-invocation: true
---
turnlog's prompt hook runs this command, and gives you the outcome. Do not undo anything yourself.
If you were given no outcome, tell the user to run \`turnlog --doctor\`.
`,
  },
  gemini: {
    file: `commands/${UNDO_COMMAND}.toml`,
    text: `${MARK}\ndescription = "${UNDO_DESCRIPTION}"\nprompt = "${UNDO_COMMAND} {{args}}"\n`,
  },
  opencode: {
    file: `commands/${UNDO_COMMAND}.md`,
    text: `---\n${MARK}\ndescription: ${UNDO_DESCRIPTION}\n---\n${UNDO_COMMAND} $ARGUMENTS\n`,
  },
};

export interface CommandChange {
  path: string;
  change: "created" | "modified" | "deleted" | "unchanged";
}

/** Writes the agent's command file, or removes it. One that the user wrote is left alone, and gives null. */
export function setCommandFile(
  agent: Agent,
  folder: string,
  wanted: boolean,
  dryRun: boolean,
): CommandChange | null {
  const command = COMMAND_FILES[agent];
  if (!command) return null;
  const path = resolve(folder, command.file);
  const file = openAgentFile(path);
  if (file.text !== undefined && !file.text.includes(MARK)) return null;
  const text = wanted ? command.text : undefined;
  if (text === file.text) return { path, change: "unchanged" };
  if (!dryRun) {
    file.replace(text);
    const own = dirname(path);
    if (basename(own) === UNDO_COMMAND && existsSync(own) && readdirSync(own).length === 0) rmdirSync(own);
  }
  return { path, change: file.text === undefined ? "created" : wanted ? "modified" : "deleted" };
}
