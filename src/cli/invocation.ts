/** What a command is given. */

import type { Store } from "../api/store.js";
import type { SessionFilter } from "../catalog/list.js";
import type { Env } from "../config/settings.js";
import { TurnlogError } from "../model/errors.js";
import { parseRange } from "../model/when.js";
import type { DryRunOption } from "../sessions/preview.js";
import type { Command } from "./flags/types.js";
import type { Output } from "./output.js";
import type { Values } from "./parse.js";

export interface Invocation {
  command: Command;
  /** Empty if the command takes none, or it was left out. */
  operand: string;
  /** The next word, for a command that takes two. */
  second: string;
  options: Values;
  out: Output;
  env: Env;
  stdin(): NodeJS.ReadStream;
  /** Opens the store. It is closed when the command ends. */
  store(): Promise<Store>;
}

/** Gives the exit code, if it is not 0. */
export type Run = (invocation: Invocation) => Promise<number | undefined> | Promise<void>;

export async function newestSession(store: Store): Promise<string> {
  const newest = await store.latest();
  if (newest) return newest.id;
  throw new TurnlogError(
    "not_found",
    "This workspace has no session. See the others: turnlog --list-sessions --all-projects",
  );
}

/** The session that the operand, or `--continue`, stands for. */
export const sessionOperand = async ({ operand, options, store }: Invocation): Promise<string> =>
  options.continue ? newestSession(await store()) : operand;

/** The session that `--session`, or `--continue`, stands for. */
export const sessionOption = async ({ options, store }: Invocation): Promise<string | undefined> =>
  options.continue ? newestSession(await store()) : options.session;

/** The library's option for `--dry-run`. */
export const dryRunOf = ({ options }: Invocation): DryRunOption => ({ dryRun: options["dry-run"] });

/** Prints the result of a change: the sentence `done` or, for `--dry-run`, `would`. */
export function reportChange({ options, out }: Invocation, value: object, done: string, would: string): void {
  if (options["dry-run"]) out.result({ ...value, dryRun: true }, would);
  else out.result(value, done);
}

export function sessionFilter(options: Values): SessionFilter {
  const { project, children, profile, group, source, model, branch, repo } = options;
  const roots = options["no-roots"] ? false : options.roots;
  return {
    project,
    allProjects: options["all-projects"],
    archived: options.all ? "both" : options.archived,
    roots,
    children,
    profile,
    group,
    source,
    model,
    branch,
    repo,
    ...parseRange(options, "--"),
  };
}
