/** Turns the `hint` on a library error or warning into advice that names the command's flags. */
import type { Hint } from "../model/errors.js";

const GENERAL: Record<Extract<Hint, string>, string> = {
  "as-name": "Give the name with --as NAME.",
  "choose-checkout": "Add --checkout ID, with the id that turnlog --checkpoint list --session S shows.",
  "choose-experiences": "Pass --keep-derived-experiences or --cleanup-derived-experiences.",
  "choose-sessions": "Name one with --session, or pass --all-sessions.",
  "database-variables": "The database is chosen by TURNLOG_DATABASE_URL and TURNLOG_DATABASE_SCHEMA.",
  "debug-config": "turnlog --debug config lists the settings.",
  doctor: "See: turnlog --doctor",
  "force-gc": "To go on all the same: turnlog --gc --force",
  "force-undrop": "Pass --force, or keep both with --fork-session and --at.",
  "from-dialect": "For example: --from anthropic",
  gc: "Then run: turnlog --gc",
  "keep-input": "To keep it open, start the program with --keep-input.",
  "list-checkpoints": "See them: turnlog --checkpoint list",
  "list-experiences": "See them: turnlog --list-experiences --all-projects",
  "list-sessions": "See them all: turnlog --list-sessions --all-projects",
  literal: "Pass --literal to search for it as it stands.",
  "mask-export": "Pass --redact or --sanitize, and not --raw.",
  "name-agent": "For example: turnlog --install-hooks codex",
  reindex: "If that goes on: turnlog --reindex",
  relink: "To use them: turnlog --relink OLD NEW",
  "resume-in": "For example: --in claude-code",
  "unset-database": "TURNLOG_DATABASE_URL names a database. Unset it to use this machine's store.",
  workdir: "Name the folder to go on in with --workdir DIR, or say where it went with --relink.",
  "session-events": "--session-events shows each record's seq.",
  "session-log": "Read it with --session-log.",
  "widen-checkpoints": "Leave out --session, or see: turnlog --checkpoint list",
};

const ABOUT_SESSION = {
  fork: (id: string) => `To make one: turnlog --fork-session ${id} --as NAME`,
  read: (id: string) => `See how far it got: turnlog --session-log ${id}`,
  repair: (id: string) => `See: turnlog --repair-session ${id}`,
};

export function withHint({ message, hint }: { message: string; hint?: Hint }): string {
  if (!hint) return message;
  return `${message} ${typeof hint === "string" ? GENERAL[hint] : ABOUT_SESSION[hint.to](hint.id)}`;
}
