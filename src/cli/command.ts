/** The definition of a command, and the arguments that it runs with. The commands are in `commands/`. */
import type { Store } from "../api/store.js";
import type { Env } from "../config/settings.js";
import { TurnlogError } from "../model/errors.js";
import {
  boolean,
  choice,
  type Flag,
  type OptionRules,
  type OptionsOf,
  type Schema,
} from "../model/options.js";
import { LOG_LEVELS } from "../storage/failures.js";
import type { StoreOptions } from "../workspaces/environment.js";
import type { Output } from "./output.js";

/** The flags that every command takes. */
export const COMMON_FLAGS = {
  json: boolean().flag("--json", "print one JSON value; a stream prints one a line"),
  format: choice(["json", "table"]).flag("--format F", "the same as --json, or the usual output"),
  plain: boolean().flag("--plain", "print without colour, as a pipe or NO_COLOR also does"),
  raw: boolean().flag("--raw", "do not mask secrets").excludes("redact", "sanitize"),
  logLevel: choice(LOG_LEVELS).flag("--log-level L", "what goes in turnlog's own log; warn unless given"),
  printLogs: boolean().flag("--print-logs", "copy that log to stderr"),
  help: boolean().flag("-h, --help", "show this help or, after a command, the command's"),
  version: boolean().flag("-v, --version", "show the version"),
};

export const YES = boolean().flag("--yes", "do not ask");

/** Makes broken settings only a warning, since undo must work even if an agent has just broken them. */
export const IGNORE_BAD_SETTINGS = () => "warn" as const;

type None = Record<never, never>;

export interface Arguments<Options extends Schema = None, Flags extends Schema = None> {
  /** The first of `words`, or "" if there is none. */
  operand: string;
  /** The operands. If `--continue` stands for the first, that one is the newest session's id. */
  words: string[];
  /** The options of the library call, ready to be passed on. */
  options: OptionsOf<Options>;
  /** The values of the other flags: the command's own `flags`, and `COMMON_FLAGS`. */
  flags: OptionsOf<Flags> & OptionsOf<typeof COMMON_FLAGS>;
}

export interface Invocation<Options extends Schema = None, Flags extends Schema = None>
  extends Arguments<Options, Flags> {
  out: Output;
  env: Env;
  stdin(): NodeJS.ReadStream;
  /** Loads every command. */
  commands(): Promise<NamedCommand[]>;
  /** Opens the store. It is closed when the command ends. */
  store(): Promise<Store>;
}

export interface Command<Options extends Schema = Schema, Flags extends Schema = Schema> {
  /** The operands as help shows them, as in `S [NAME]`. `S` is a session, which `--continue` can replace. */
  operand?: string;
  operandChoices?: readonly string[];
  about: string;
  /** The option schema of the library call that the command makes. Those with a flag can be given. */
  options?: Options;
  flags?: Flags;
  /**
   * Chooses the effect of a broken settings file. By default a broken user file fails the command, and a
   * broken project file blocks only that project's sessions.
   */
  badSettings?(given: Arguments<Options, Flags>): StoreOptions["badSettings"];
  /**
   * Whether a program runs the command, and not a person. If so, stderr may go unread, so earlier failures of
   * hooks and automatic pushes are not reported there.
   */
  isUnattended?(given: Arguments<Options, Flags>): boolean;
  /** Returns the exit code. Returning nothing means 0. */
  run(invocation: Invocation<Options, Flags>): Promise<number | undefined> | Promise<void>;
}

/** Infers the argument types of a command's `run` from its `options` and `flags`. */
export const defineCommand = <Options extends Schema = None, Flags extends Schema = None>(
  command: Command<Options, Flags>,
): Command => command as unknown as Command;

export async function newestSession(store: Store): Promise<string> {
  const newest = await store.latest();
  if (newest) return newest.id;
  throw new TurnlogError(
    "not_found",
    "This workspace has no session. See the others: turnlog --list-sessions --all-projects",
  );
}

/** Prints a change's result: `value` with `--json`, else the sentence `done` or, in a dry run, `would`. */
export function reportChange(
  { options, out }: { options: { dryRun?: boolean | undefined }; out: Output },
  value: object,
  done: string,
  would: string,
): void {
  if (options.dryRun) out.result({ ...value, dryRun: true }, would);
  else out.result(value, done);
}

const CONTINUE = boolean()
  .flag("--continue", "in place of S: this workspace's newest session")
  .excludes("session");

/** A flag, with the option that it sets. */
export interface OptionFlag extends Flag {
  /** The flag's main spelling, such as `--limit`. */
  name: string;
  key: string;
  rules: OptionRules;
}

export const startsWithSession = (operand = ""): boolean => /^\[?S\b/.test(operand);

export const flagsIn = (schema: Schema): OptionFlag[] =>
  Object.entries(schema).flatMap(([key, { rules }]) =>
    (rules.flags ?? []).map((flag) => ({
      ...flag,
      name: flag.names.find((name) => name.startsWith("--")) ?? "",
      key,
      rules,
    })),
  );

/** Returns the flags that a command takes, apart from `COMMON_FLAGS`. */
export function flagsOf({ operand, options, flags }: Command): OptionFlag[] {
  const own = [...flagsIn(options ?? {}), ...flagsIn(flags ?? {})];
  const takesSession = startsWithSession(operand) || own.some(({ name }) => name === "--session");
  return takesSession ? [...own, ...flagsIn({ continue: CONTINUE })] : own;
}

export type NamedCommand = Command & { name: string };
