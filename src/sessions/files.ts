/** Lists, inspects and removes the files of sessions. */

import { accessSync, constants, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { FORMATS, type Format } from "../model/records.js";
import { removeFiles } from "../storage/async-fs.js";
import { ifPresent, namesIn } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { PACKED } from "../storage/packed-log.js";
import { markChanged } from "./changes.js";
import { findTranscript, type TranscriptFile, transcriptFile } from "./transcript.js";

/** Parses a file name in `sessions/`. Returns undefined if the file is not a transcript. */
function parseTranscriptName(name: string): { id: string; format: Format } | undefined {
  const file = name.endsWith(PACKED) ? name.slice(0, -PACKED.length) : name;
  const dot = file.lastIndexOf(".");
  const format = FORMATS.find((known) => known === file.slice(dot + 1));
  if (!format || dot < 1 || file.startsWith(".") || file.endsWith(".usage.jsonl")) return undefined;
  return { id: file.slice(0, dot), format };
}

/** Returns the session id in a file name from `sessions/`, or undefined if turnlog makes no such name. */
const sessionOfFile = (file: string): string | undefined =>
  /^(.+?)\.(?:meta\.json|import\.json|usage\.jsonl|original-\d+|(?:msgpack|jsonl|notes)(?:\.torn|\.pack)?)$/.exec(
    file,
  )?.[1];

export const sessionsFolder = (home: Home): string => home.paths.sessions;

export const hasSessionsFolder = (home: Home): boolean => existsSync(home.paths.sessions);

/** Lists every transcript, including a `.jsonl` that is hidden by a `.msgpack` with the same id. */
export const allTranscripts = (home: Home): TranscriptFile[] =>
  namesIn(home.paths.sessions).flatMap((name) => {
    const found = parseTranscriptName(name);
    return found ? [transcriptFile(home, found.id, found.format)] : [];
  });

/** Maps every session's id to whether the session has notes, from one listing of the folder. */
export function sessionsAndNotes(home: Home): Map<string, boolean> {
  const names = new Set(namesIn(home.paths.sessions));
  const ids = [...names].flatMap((name) => parseTranscriptName(name)?.id ?? []);
  return new Map(ids.map((id) => [id, names.has(`${id}.notes`)]));
}

/** Lists the non-hidden files in `sessions/` with names that turnlog does not use, such as `x.jsonl.gz`. */
export const unknownFiles = (home: Home): string[] =>
  namesIn(home.paths.sessions)
    .filter((name) => !name.startsWith(".") && sessionOfFile(name) === undefined)
    .map((name) => join(home.paths.sessions, name));

/** Returns the `.jsonl` that an interrupted conversion left beside this `.msgpack`, if there is one. */
export function hiddenBy(home: Home, file: TranscriptFile): TranscriptFile | undefined {
  const hidden = transcriptFile(home, file.id, "jsonl");
  return file.format !== "jsonl" && existsSync(hidden.path) ? hidden : undefined;
}

/** Finds a transcript, with a stamp of its size and mtime. Equal stamps mean that nothing was appended. */
export function stampedTranscript(
  home: Home,
  id: string,
): (TranscriptFile & { stamp: string; size: number; packed: boolean }) | undefined {
  for (const format of FORMATS) {
    const path = home.paths.transcript(id, format);
    for (const suffix of ["", PACKED, ""]) {
      const stats = statSync(path + suffix, { throwIfNoEntry: false });
      if (!stats?.isFile()) continue;
      const { size, mtimeMs } = stats;
      return { id, format, path, size, packed: suffix !== "", stamp: `${format[0]}${size}@${mtimeMs}` };
    }
  }
  return undefined;
}

/** Throws if the transcript exists but permissions forbid reading it. */
export function checkReadable(home: Home, id: string): void {
  const file = findTranscript(home, id);
  if (file) ifPresent(() => accessSync(file.path, constants.R_OK));
}

/** Reads `sessions/` once, and returns a function that lists a session's possible files, logs last. */
export function sessionFiles(home: Home): (id: string) => string[] {
  const { paths } = home;
  const originals = namesIn(paths.sessions).filter((name) => name.includes(".original-"));
  return (id) => {
    const logs = [paths.notes(id), ...FORMATS.toReversed().map((format) => paths.transcript(id, format))];
    const kept = originals
      .filter((name) => sessionOfFile(name) === id)
      .map((name) => join(paths.sessions, name));
    return [
      paths.meta(id),
      paths.usage(id),
      paths.importState(id),
      paths.recalled(id),
      ...kept,
      ...logs.map(paths.torn),
      ...logs.slice(1).map((log) => log + PACKED),
      ...logs,
    ];
  };
}

/**
 * Removes a tree of sessions. `ids` has parents first, and the caller holds their locks. The root's
 * transcript is removed last, so a crash leaves a smaller tree of whole sessions, and the removal can be run
 * again.
 */
export async function removeSessions(
  home: Home,
  ids: string[],
  filesOf: (id: string) => string[],
): Promise<void> {
  for (const id of ids) markChanged(home, id);
  const files = ids.toReversed().flatMap(filesOf);
  const rootLogs = FORMATS.flatMap((format) =>
    ["", PACKED].map((suffix) => home.paths.transcript(ids[0] ?? "", format) + suffix),
  );
  await removeFiles(files.filter((path) => !rootLogs.includes(path)));
  await removeFiles(files.filter((path) => rootLogs.includes(path)));
}
