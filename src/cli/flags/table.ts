/** The one table of commands and options. It drives parsing, `--help`, the completions and docs/cli.md. */

import { BACKUP, BACKUP_OPTIONS } from "./backup.js";
import { CONTEXT, CONTEXT_OPTIONS, TOOLS } from "./context.js";
import { EXPORTING, EXPORTING_OPTIONS } from "./export.js";
import { FILES } from "./files.js";
import { HOOKS } from "./hooks.js";
import { IMPORTING, IMPORTING_OPTIONS } from "./import.js";
import { LIVE, LIVE_OPTIONS } from "./live.js";
import { LOG_OPTIONS } from "./log.js";
import { SHARED_OPTIONS } from "./options.js";
import { READING } from "./read.js";
import { RESUME, RESUME_OPTIONS } from "./resume.js";
import { REVIEW, REVIEW_OPTIONS } from "./review.js";
import { SECRETS, SECRETS_OPTIONS } from "./secrets.js";
import { SERVE, SERVE_OPTIONS } from "./serve.js";
import { SESSIONS } from "./sessions.js";
import type { Command, Option } from "./types.js";
import { SHARING, UPKEEP, UPKEEP_OPTIONS } from "./upkeep.js";

export const OPTIONS = {
  ...SHARED_OPTIONS,
  ...LIVE_OPTIONS,
  ...LOG_OPTIONS,
  ...UPKEEP_OPTIONS,
  ...SECRETS_OPTIONS,
  ...RESUME_OPTIONS,
  ...SERVE_OPTIONS,
  ...BACKUP_OPTIONS,
  ...REVIEW_OPTIONS,
  ...IMPORTING_OPTIONS,
  ...EXPORTING_OPTIONS,
  ...CONTEXT_OPTIONS,
};
export type OptionName = keyof typeof OPTIONS;
export const COMMON: OptionName[] = [
  "json",
  "format",
  "plain",
  "raw",
  "log-level",
  "print-logs",
  "help",
  "version",
];

export const GROUPS = [
  IMPORTING,
  READING,
  RESUME,
  REVIEW,
  SERVE,
  FILES,
  HOOKS,
  EXPORTING,
  BACKUP,
  SESSIONS,
  LIVE,
  CONTEXT,
  TOOLS,
  SHARING,
  SECRETS,
  UPKEEP,
];
export const COMMANDS = GROUPS.flatMap((group) => group.commands);

export const optionFor = (command: Command | undefined, name: OptionName): Option => ({
  ...OPTIONS[name],
  ...command?.meaning?.[name],
});

export const startsWithSession = (operand = ""): boolean => /^\[?S\b/.test(operand);

export function optionsOf(command: Command): OptionName[] {
  const own = [...(command.required ?? []), ...(command.options ?? [])];
  return startsWithSession(command.operand) || own.includes("session") ? [...own, "continue"] : own;
}

export const nameOf = (command: Command): string =>
  `--${command.flag}${command.verb ? ` ${command.verb}` : ""}`;
