export type ErrorCode =
  /** The call itself is wrong: a missing argument, or a value out of range. */
  | "bad_usage"
  | "bad_name"
  | "bad_config"
  /** A message, transcript or bundle is not what it should be. */
  | "bad_input"
  | "too_large"
  | "newer_format"
  | "not_found"
  | "ambiguous"
  | "name_taken"
  /** Stored bytes are missing, or fail their checksum. */
  | "damaged"
  | "disk_full"
  | "io"
  | "closed"
  /** Another process is writing the session. */
  | "running"
  /** A lock was not free in time. */
  | "busy"
  /** Going on would overwrite something that exists nowhere else. */
  | "conflict"
  | "needs_confirmation";

/**
 * Names a way out of an error or a warning. The library states the facts, and the command line turns this
 * into its flags. One with an `id` is about that session.
 */
export type Hint =
  | "as-name"
  | "choose-experiences"
  | "choose-sessions"
  | "debug-config"
  | "doctor"
  | "force-gc"
  | "force-undrop"
  | "from-dialect"
  | "gc"
  | "keep-input"
  | "list-checkpoints"
  | "list-experiences"
  | "list-sessions"
  | "literal"
  | "mask-export"
  | "name-agent"
  | "reindex"
  | "relink"
  | "resume-in"
  | "workdir"
  | "session-events"
  | "session-log"
  | "widen-checkpoints"
  | { to: "fork" | "read" | "repair"; id: string };

/** What `details` may be, by `code`. The module that raises such an error adds its entry. */
// biome-ignore lint/suspicious/noEmptyInterface: the types belong to the layers above.
export interface ErrorDetails {}

type ErrorWith<Code extends ErrorCode> = TurnlogError & {
  readonly code: Code;
  readonly details: Code extends keyof ErrorDetails ? ErrorDetails[Code] | undefined : unknown;
};

/** A `TurnlogError`, whose `details` a test of its `code` narrows. */
export type CodedError = { [Code in ErrorCode]: ErrorWith<Code> }[ErrorCode];

/** Every error that turnlog means to raise. `code` is stable; the message is for people. */
export class TurnlogError extends Error {
  /** Only tells the compiler what `instanceof` finds. */
  declare static [Symbol.hasInstance]: (value: unknown) => value is CodedError;
  override readonly name = "TurnlogError";
  readonly code: ErrorCode;
  /** For a refused undo, its `Reversal`: the conflicts, and what would have changed. */
  readonly details: unknown;
  /** @internal */
  readonly hint: Hint | undefined;

  constructor(
    code: ErrorCode,
    message: string,
    options?: { cause?: unknown; details?: unknown; hint?: Hint },
  ) {
    super(message, options);
    this.code = code;
    this.details = options?.details;
    this.hint = options?.hint;
  }
}

export function checkCount(name: string, value: number | undefined, least = 1): void {
  if (value === undefined || (Number.isInteger(value) && value >= least)) return;
  throw new TurnlogError("bad_usage", `${name} must be a whole number from ${least} up.`);
}

/** The `ENOENT` or the like of a failed system call. */
export function errno(error: unknown): string | undefined {
  return error instanceof Error && "syscall" in error && "code" in error ? String(error.code) : undefined;
}

const ADVICE: Record<string, string> = {
  EACCES: "Check who owns it and its permissions.",
  EPERM: "Check who owns it and its permissions.",
  EROFS: "Use a place that can be written.",
};

/** Turns a failed system call into a TurnlogError, and leaves any other error as it is. */
export function explained(error: unknown): unknown {
  const code = errno(error);
  if (code === undefined || !(error instanceof Error)) return error;
  if (code === "ENOSPC" || code === "EDQUOT" || code === "EFBIG") {
    const advice = "What was saved before is intact. Free some space and try again.";
    return new TurnlogError("disk_full", `No room to write (${error.message}). ${advice}`, { cause: error });
  }
  return new TurnlogError("io", `${error.message}. ${ADVICE[code] ?? ""}`.trim(), { cause: error });
}

/** For a `catch` that goes on past a failure. Anything but a TurnlogError or a failed system call is a bug, and is thrown again. */
export function expectedError(thrown: unknown): CodedError {
  const error = explained(thrown);
  if (error instanceof TurnlogError) return error;
  throw error;
}

/** Runs the body of a public method, so that its caller meets one class of error. */
export async function explaining<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw explained(error);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Something that the user should hear of, although the work went on. */
export interface Warning {
  code:
    | "damage"
    | "torn_tail"
    | "bad_line"
    | "gap"
    | "skipped"
    | "interrupted"
    | "config"
    | "option"
    | "index"
    | "query"
    | "name"
    | "secret"
    | "unknown_kind";
  message: string;
  /** @internal */
  hint?: Hint;
}

export function checkChoice(name: string, value: unknown, choices: readonly string[]): void {
  if (choices.some((choice) => choice === value)) return;
  throw new TurnlogError("bad_usage", `"${name}" must be one of ${choices.join(", ")}.`);
}
