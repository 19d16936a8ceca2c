export type ErrorCode =
  /** The call itself is wrong: a missing argument, or a value out of range. */
  | "bad_usage"
  | "bad_name"
  | "bad_config"
  /** A message, transcript or bundle is malformed. */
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
  /** The database is down, slow or read-only. The call may be made again. */
  | "unavailable"
  | "closed"
  /** Another process is writing the session. */
  | "running"
  /** Waiting for a lock timed out. */
  | "busy"
  /** Continuing would overwrite data that exists nowhere else. */
  | "conflict"
  | "needs_confirmation";

/**
 * Names a remedy for an error or warning. The command line turns the hint into the flags to run, so that
 * the library's messages need not name them. A hint with an `id` refers to that session.
 */
export type Hint =
  | "as-name"
  | "choose-checkout"
  | "choose-experiences"
  | "choose-sessions"
  | "database-variables"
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
  | "unset-database"
  | "workdir"
  | "session-events"
  | "session-log"
  | "widen-checkpoints"
  | { to: "fork" | "read" | "repair"; id: string };

/** The type of `TurnlogError.details` for each code. The module that raises the error adds the entry. */
// biome-ignore lint/suspicious/noEmptyInterface: the types belong to the layers above.
export interface ErrorDetails {}

type ErrorWith<Code extends ErrorCode> = TurnlogError & {
  readonly code: Code;
  readonly details: Code extends keyof ErrorDetails ? ErrorDetails[Code] | undefined : unknown;
};

/** `TurnlogError` as a union, so that testing `code` narrows the type of `details`. */
export type CodedError = { [Code in ErrorCode]: ErrorWith<Code> }[ErrorCode];

/** The class of turnlog's expected errors. `code` is stable; the message is for people. */
export class TurnlogError extends Error {
  /** Type-only: makes `instanceof TurnlogError` narrow to `CodedError`. */
  declare static [Symbol.hasInstance]: (value: unknown) => value is CodedError;
  override readonly name = "TurnlogError";
  readonly code: ErrorCode;
  /** Extra data. For a refused undo, the `Reversal`: the conflicts, and the changes it would have made. */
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

/** Returns the code of a failed system call, such as `ENOENT`, or undefined for any other error. */
export function errno(error: unknown): string | undefined {
  return error instanceof Error && "syscall" in error && "code" in error ? String(error.code) : undefined;
}

const ADVICE: Record<string, string> = {
  EACCES: "Check the path's owner and permissions.",
  EPERM: "Check the path's owner and permissions.",
  EROFS: "Use a folder on a writable file system.",
};

/** Turns a failed system call into a TurnlogError, and leaves any other error as it is. */
export function toTurnlogError(error: unknown): unknown {
  const code = errno(error);
  if (code === undefined || !(error instanceof Error)) return error;
  if (code === "ENOSPC" || code === "EDQUOT" || code === "EFBIG") {
    const advice = "What was saved before is intact. Free some space and try again.";
    return new TurnlogError("disk_full", `No room to write (${error.message}). ${advice}`, { cause: error });
  }
  return new TurnlogError("io", `${error.message}. ${ADVICE[code] ?? ""}`.trim(), { cause: error });
}

/** Returns a TurnlogError as it is, and converts a failed system call. Rethrows anything else, as a bug. */
export function expectedError(thrown: unknown): CodedError {
  const error = toTurnlogError(thrown);
  if (error instanceof TurnlogError) return error;
  throw error;
}

/** Runs the body of a public method, rethrowing failed system calls as TurnlogErrors. */
export async function withTurnlogErrors<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw toTurnlogError(error);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A problem that is reported to the user but does not stop the operation. */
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

/** Runs `look`, and returns undefined if a system call in it fails. */
export function ignoringSystemErrors<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return undefined;
  }
}
