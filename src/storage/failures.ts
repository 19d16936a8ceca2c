/**
 * Failures that nobody was watching: of an automatic push, or of an agent's hook. The next command that a
 * person runs says them, and the doctor shows them until their cause is gone.
 *
 * A full disk is the likeliest cause, so recording a failure takes no new space. Each source of failures has
 * a file of a fixed size in `logs/`, made beforehand, which is renamed and then overwritten in place:
 *
 *     failed-<source>.spare   no failure
 *     failed-<source>.txt     a failure that no command has said yet
 *     failed-<source>.piped   said, but not at a terminal, so perhaps only to a script
 *     failed-<source>.told    said at a terminal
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

/** `push`, or `hook-` and an agent's id. */
export type FailureSource = "push" | `hook-${string}`;

export interface BackgroundFailure {
  source: FailureSource;
  /** Of the latest failure. */
  time: Date;
  cause: string;
  count: number;
}

const STATES = ["txt", "piped", "told"] as const;
type State = (typeof STATES)[number] | "spare";

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const FILE_BYTES = 4096;
/** Escaped as JSON, a character takes six bytes at most. */
const CAUSE_CHARS = 600;
const FAILURE_FILE = /^failed-(push|hook-[\w-]+)\.(txt|piped|told)$/;
const PUSHING = "pushing-";

const UNKNOWN_CAUSE = "The cause could not be written down, so the disk was probably full.";
const KILLED = "It was stopped before it finished, as by a shutdown.";

export const LOG_LEVELS = ["debug", "info", "warn", "error", "off"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** The log is two files of this size at most: the present one and the one before. */
const ROTATE_BYTES = 1024 * 1024;

export const recordFailedPush = ({ paths, now }: Home, reason: string): void =>
  recordFailure(paths, "push", reason, now());

export function readFailedPush({ paths }: Home): string | undefined {
  const failure = standingFailures(paths).find(({ source }) => source === "push");
  return failure && describeFailure(failure);
}

/** Nobody watches an automatic push. So why it failed is kept for the next command and the doctor, until a push succeeds. */
export const forgetFailedPush = ({ paths }: Home): void => forgetFailure(paths, "push");

/** turnlog's own log, as JSON lines. It holds ids, paths and errors, and never a session's text. */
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

/** These notes must never stop the work that they are about, even in a store that cannot be written. */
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

/** Sets space aside for a failure of `source`, unless the store does not exist. Usually it costs one `stat`. */
export function reserveFailure(paths: Paths, source: FailureSource): void {
  const spare = fileOf(paths, source, "spare");
  ifPossible(() => {
    const isReserved = statSync(spare, { throwIfNoEntry: false })?.size === FILE_BYTES;
    if (!isReserved && existsSync(paths.root)) overwrite(spare, "", new Date());
  });
}

/** A store that does not exist is not created for this. */
export function recordFailure(paths: Paths, source: FailureSource, cause: string, time = new Date()): void {
  if (!existsSync(paths.root)) return;
  const path = fileOf(paths, source, "txt");
  const standing = STATES.map((state) => fileOf(paths, source, state)).find((file) => existsSync(file));
  const last = standing ? ifPossible(() => readFailure(standing, source)) : undefined;
  const before = last && time.getTime() - last.time.getTime() < WEEK_MS ? last.count : 0;
  ifPossible(() => renameSync(standing ?? fileOf(paths, source, "spare"), path));
  // A disk that copies on write may refuse the text. The name and the time still tell of the failure.
  ifPossible(() => utimesSync(path, time, time));
  const text = JSON.stringify({ cause: clip(cause, CAUSE_CHARS), count: before + 1 });
  ifPossible(() => overwrite(path, text, time));
}

const killedPushes = (paths: Paths, names: string[]): string[] =>
  names
    .filter((name) => name.startsWith(PUSHING))
    .map((name) => join(paths.logs, name))
    .filter((path) => ifPossible(() => isHeld(path)) === false);

/** Call it once `source` has worked. */
export function forgetFailure(paths: Paths, source: FailureSource): void {
  const files = STATES.map((state) => fileOf(paths, source, state));
  if (source === "push") files.push(...killedPushes(paths, namesIn(paths.logs)));
  for (const path of files) ifPresent(() => unlinkSync(path));
}

/** The latest failure of each source, whether it has been said or not. It changes nothing. */
function standingFailures(paths: Paths): BackgroundFailure[] {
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
 * The failures that a person has yet to hear of. With none, it costs one listing of a small folder.
 * Unless `peek` is set, they count as said from now on.
 */
export function takeUnsaidFailures(
  paths: Paths,
  how: { atTerminal: boolean; peek?: boolean },
): BackgroundFailure[] {
  const names = ifPossible(() => namesIn(paths.logs)) ?? [];
  const killed = killedPushes(paths, names);
  const unsaid = new Set<string>(killed.length > 0 ? ["push"] : []);
  for (const name of names) {
    const [, source, state] = FAILURE_FILE.exec(name) ?? [];
    if (source && (state === "txt" || (state === "piped" && how.atTerminal))) unsaid.add(source);
  }
  if (unsaid.size === 0) return [];
  const failures = standingFailures(paths).filter(({ source }) => unsaid.has(source));
  for (const { source, cause, time } of how.peek ? [] : failures) {
    if (source === "push" && killed.length > 0) recordFailure(paths, source, cause, time);
    const said = fileOf(paths, source, how.atTerminal ? "told" : "piped");
    for (const state of ["piped", "txt"] as const)
      ifPossible(() => renameSync(fileOf(paths, source, state), said));
  }
  if (!how.peek) for (const path of killed) ifPossible(() => unlinkSync(path));
  return failures;
}

/** The failures of hooks in the last week. An older one no longer explains a missing checkpoint. */
export const recentHookFailures = (paths: Paths): BackgroundFailure[] =>
  standingFailures(paths).filter(
    (failure) => agentOf(failure) && Date.now() - failure.time.getTime() < WEEK_MS,
  );

/** The agent of a hook's failure; nothing for a push's. */
export const agentOf = ({ source }: BackgroundFailure): string | undefined => /^hook-(.*)/.exec(source)?.[1];

export function describeFailure(failure: BackgroundFailure): string {
  const agent = agentOf(failure);
  const time = failure.time.toISOString();
  if (!agent) return `The automatic push of ${time} failed, so the backup may be behind: ${failure.cause}`;
  return `The ${agent} hooks failed ${plural(failure.count, "time")}, so some edits may have no checkpoint. The last, at ${time}: ${failure.cause}`;
}

/** The sign that an automatic push is under way. */
export interface PushMarker {
  path: string;
  /** Holds the lock. Except on Windows, a child process that is given it holds the lock too. */
  fd: number;
}

/** Gives nothing if the store does not exist or cannot be written. The push then reports that itself. */
export async function markPushing(paths: Paths): Promise<PushMarker | undefined> {
  if (!existsSync(paths.root)) return undefined;
  // The file gets its name only once it is locked, or it would look like a killed push's for a moment.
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
