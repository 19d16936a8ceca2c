/**
 * Records failures of background work: an automatic push, or an agent's hook. The next command that a person
 * runs reports them, and `--doctor` shows them until their cause is gone.
 *
 * A full disk is the likeliest cause, so recording a failure takes no new space. Each source of failures has
 * a file of a fixed size in `logs/`, made beforehand, which is renamed and then overwritten in place:
 *
 *     failed-<source>.spare   no failure
 *     failed-<source>.txt     a failure that no command has reported yet
 *     failed-<source>.piped   reported, but not at a terminal, so perhaps only to a script
 *     failed-<source>.told    reported at a terminal
 *
 * A push that is killed records nothing. So a push holds a lock on an empty file, `pushing-<random>`, and
 * removes the file when it ends. Such a file with no lock on it stands for a failure.
 */
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  futimesSync,
  readFileSync,
  renameSync,
  statSync,
  unlinkSync,
  utimesSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { errno } from "../model/errors.js";
import { asObject, asString, tryParse } from "../model/json.js";
import { clip, plural } from "../model/text.js";
import { ifPresent, namesIn, openCreating, temporaryIn } from "./files.js";
import type { Home } from "./home.js";
import type { Layout } from "./layout.js";
import { acquire, isHeld } from "./lock.js";

type Paths = Pick<Layout, "root" | "logs">;

/** The background work that failed: an automatic push, or the hooks of the agent whose id follows `hook-`. */
export type FailureSource = "push" | `hook-${string}`;

export interface BackgroundFailure {
  source: FailureSource;
  /** When the latest failure happened. */
  time: Date;
  cause: string;
  count: number;
}

const STATES = ["txt", "piped", "told"] as const;
type State = (typeof STATES)[number] | "spare";

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const FILE_BYTES = 4096;
/** The longest cause kept. It fits `FILE_BYTES`, since a character takes at most six bytes in JSON. */
const CAUSE_CHARS = 600;
const FAILURE_FILE = /^failed-(push|hook-[\w-]+)\.(txt|piped|told)$/;
const PUSHING = "pushing-";

const UNKNOWN_CAUSE = "The cause could not be written down, so the disk was probably full.";
const KILLED = "It was stopped before it finished, as by a shutdown.";

export const LOG_LEVELS = ["debug", "info", "warn", "error", "off"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** The size at which the diagnostic log is rotated. Only one older file is kept. */
const ROTATE_BYTES = 1024 * 1024;

export const recordFailedPush = ({ paths, now }: Home, reason: string): void =>
  recordFailure(paths, "push", reason, now());

export function readFailedPush({ paths }: Home): string | undefined {
  const failure = latestFailures(paths).find(({ source }) => source === "push");
  return failure && describeFailure(failure);
}

/** Clears the recorded failure of an automatic push. Called when a push succeeds. */
export const forgetFailedPush = ({ paths }: Home): void => forgetFailure(paths, "push");

/** Appends to turnlog's diagnostic log, which has ids, paths and errors, and never a session's text. */
export function appendDiagnostic(path: string, line: string): void {
  const fd = openCreating(path, "a");
  let full: boolean;
  try {
    writeSync(fd, `${line}\n`);
    full = fstatSync(fd).size >= ROTATE_BYTES;
  } finally {
    closeSync(fd);
  }
  if (full) ifPresent(() => renameSync(path, `${path}.1`));
}

const fileOf = (paths: Paths, source: FailureSource, state: State) =>
  join(paths.logs, `failed-${source}.${state}`);

/** Runs `work`, ignoring system errors: tracking failures must never stop a command in a read-only store. */
function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return undefined;
  }
}

function overwrite(path: string, text: string, time: Date): void {
  const fd = openCreating(path, constants.O_WRONLY | constants.O_CREAT);
  try {
    const bytes = Buffer.alloc(FILE_BYTES, " ");
    bytes.write(text);
    writeSync(fd, bytes, 0, FILE_BYTES, 0);
    futimesSync(fd, time, time);
  } finally {
    closeSync(fd);
  }
}

function readFailure(path: string, source: FailureSource): BackgroundFailure {
  const text = readFileSync(path, "utf8").trim();
  const { cause, count } = asObject(tryParse(text));
  return {
    source,
    time: statSync(path).mtime,
    cause: asString(cause) ?? (text || UNKNOWN_CAUSE),
    count: typeof count === "number" ? count : 1,
  };
}

/** Preallocates the file for a failure of `source`, if the store exists. Usually costs one `stat`. */
export function reserveFailure(paths: Paths, source: FailureSource): void {
  const spare = fileOf(paths, source, "spare");
  ifPossible(() => {
    const isReserved = statSync(spare, { throwIfNoEntry: false })?.size === FILE_BYTES;
    if (!isReserved && existsSync(paths.root)) overwrite(spare, "", new Date());
  });
}

/** Records a failure of `source`, and counts it. Does nothing if the store does not exist. */
export function recordFailure(paths: Paths, source: FailureSource, cause: string, time = new Date()): void {
  if (!existsSync(paths.root)) return;
  const path = fileOf(paths, source, "txt");
  const existing = STATES.map((state) => fileOf(paths, source, state)).find((file) => existsSync(file));
  const last = existing ? ifPossible(() => readFailure(existing, source)) : undefined;
  const before = last && time.getTime() - last.time.getTime() < WEEK_MS ? last.count : 0;
  ifPossible(() => renameSync(existing ?? fileOf(paths, source, "spare"), path));
  // A full copy-on-write disk may refuse the text. The file's name and time still record the failure.
  ifPossible(() => utimesSync(path, time, time));
  const text = JSON.stringify({ cause: clip(cause, CAUSE_CHARS), count: before + 1 });
  ifPossible(() => overwrite(path, text, time));
}

const killedPushes = (paths: Paths, names: string[]): string[] =>
  names
    .filter((name) => name.startsWith(PUSHING))
    .map((name) => join(paths.logs, name))
    .filter((path) => ifPossible(() => isHeld(path)) === false);

/** Clears the recorded failures of `source`. Call this once `source` has succeeded. */
export function forgetFailure(paths: Paths, source: FailureSource): void {
  const files = STATES.map((state) => fileOf(paths, source, state));
  if (source === "push") files.push(...killedPushes(paths, namesIn(paths.logs)));
  for (const path of files) ifPresent(() => unlinkSync(path));
}

/** Returns the latest failure of each source, whether reported or not. Changes no files. */
function latestFailures(paths: Paths): BackgroundFailure[] {
  const names = ifPossible(() => namesIn(paths.logs)) ?? [];
  const recorded = names.flatMap((name) => {
    const source = FAILURE_FILE.exec(name)?.[1] as FailureSource | undefined;
    return (source && ifPossible(() => readFailure(join(paths.logs, name), source))) || [];
  });
  const killed = killedPushes(paths, names).flatMap((path): BackgroundFailure[] => {
    const time = ifPossible(() => statSync(path).mtime);
    return time ? [{ source: "push", time, cause: KILLED, count: 1 }] : [];
  });
  const oldestFirst = [...recorded, ...killed].sort((a, b) => a.time.getTime() - b.time.getTime());
  return [...new Map(oldestFirst.map((failure) => [failure.source, failure])).values()];
}

/**
 * Returns the failures not yet reported to a person, and marks them as reported unless `peek` is set. If
 * there are none, this costs one listing of a small folder.
 */
export function takeUnreportedFailures(
  paths: Paths,
  how: { atTerminal: boolean; peek?: boolean },
): BackgroundFailure[] {
  const names = ifPossible(() => namesIn(paths.logs)) ?? [];
  const killed = killedPushes(paths, names);
  const unreported = new Set<string>(killed.length > 0 ? ["push"] : []);
  for (const name of names) {
    const [, source, state] = FAILURE_FILE.exec(name) ?? [];
    if (source && (state === "txt" || (state === "piped" && how.atTerminal))) unreported.add(source);
  }
  if (unreported.size === 0) return [];
  const failures = latestFailures(paths).filter(({ source }) => unreported.has(source));
  for (const { source, cause, time } of how.peek ? [] : failures) {
    if (source === "push" && killed.length > 0) recordFailure(paths, source, cause, time);
    const reported = fileOf(paths, source, how.atTerminal ? "told" : "piped");
    for (const state of ["piped", "txt"] as const)
      ifPossible(() => renameSync(fileOf(paths, source, state), reported));
  }
  if (!how.peek) for (const path of killed) ifPossible(() => unlinkSync(path));
  return failures;
}

/** Returns the last week's hook failures. An older failure no longer explains a missing checkpoint. */
export const recentHookFailures = (paths: Paths): BackgroundFailure[] =>
  latestFailures(paths).filter(
    (failure) => agentOf(failure) && Date.now() - failure.time.getTime() < WEEK_MS,
  );

/** Returns the id of the agent whose hook failed, or undefined for a failed push. */
export const agentOf = ({ source }: BackgroundFailure): string | undefined => /^hook-(.*)/.exec(source)?.[1];

export function describeFailure(failure: BackgroundFailure): string {
  const agent = agentOf(failure);
  const time = failure.time.toISOString();
  if (!agent) return `The automatic push of ${time} failed, so the backup may be behind: ${failure.cause}`;
  return `The ${agent} hooks failed ${plural(failure.count, "time")}, so some edits may have no checkpoint. The last, at ${time}: ${failure.cause}`;
}

/** The locked `pushing-<random>` file, which shows that an automatic push is under way. */
export interface PushMarker {
  path: string;
  /** Holds the lock. Except on Windows, a child process that inherits this descriptor holds the lock too. */
  fd: number;
}

/** Creates the marker. Returns undefined if the store is missing or unwritable, as the push will report. */
export async function markPushing(paths: Paths): Promise<PushMarker | undefined> {
  if (!existsSync(paths.root)) return undefined;
  // Lock the file before naming it, or for a moment it would look like the marker of a killed push.
  const temporary = temporaryIn(paths.logs);
  const path = join(paths.logs, PUSHING + Math.random().toString(36).slice(2));
  try {
    const { fd } = await acquire(temporary, { what: "a new file" });
    renameSync(temporary, path);
    return { path, fd };
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return undefined;
  }
}
