/** Which files sessions have: listing, measuring and removing them. */

import { accessSync, constants, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { FORMATS, type Format } from "../model/records.js";
import { removeFiles } from "../storage/async-fs.js";
import { ifPresent, namesIn } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { PACKED } from "../storage/packed-log.js";
import { markChanged } from "./changes.js";
import { findTranscript, type TranscriptFile, transcriptFile } from "./transcript.js";

/** The transcript that a file in `sessions/` is, if it is one. */
function parseTranscriptName(name: string): { id: string; format: Format } | undefined {
  const file = name.endsWith(PACKED) ? name.slice(0, -PACKED.length) : name;
  const dot = file.lastIndexOf(".");
  const format = FORMATS.find((known) => known === file.slice(dot + 1));
  if (!format || dot < 1 || file.startsWith(".") || file.endsWith(".usage.jsonl")) return undefined;
  return { id: file.slice(0, dot), format };
}

/** The session that a file in `sessions/` belongs to, if turnlog could have made it. */
const sessionOfFile = (file: string): string | undefined =>
  /^(.+?)\.(?:meta\.json|import\.json|usage\.jsonl|original-\d+|(?:msgpack|jsonl|notes)(?:\.torn|\.pack)?)$/.exec(
    file,
  )?.[1];

export const sessionsFolder = (home: Home): string => home.paths.sessions;

export const hasSessionsFolder = (home: Home): boolean => existsSync(home.paths.sessions);

/** Every transcript, also a `.jsonl` that a `.msgpack` hides. */
export const allTranscripts = (home: Home): TranscriptFile[] =>
  namesIn(home.paths.sessions).flatMap((name) => {
    const found = parseTranscriptName(name);
    return found ? [transcriptFile(home, found.id, found.format)] : [];
  });

/** From every session's id to whether it has notes, for one look at the folder. */
export function sessionsAndNotes(home: Home): Map<string, boolean> {
  const names = new Set(namesIn(home.paths.sessions));
  const ids = [...names].flatMap((name) => parseTranscriptName(name)?.id ?? []);
  return new Map(ids.map((id) => [id, names.has(`${id}.notes`)]));
}

/** What turnlog did not put among the sessions, such as a transcript that someone has compressed. */
export const unknownFiles = (home: Home): string[] =>
  namesIn(home.paths.sessions)
    .filter((name) => !name.startsWith(".") && sessionOfFile(name) === undefined)
    .map((name) => join(home.paths.sessions, name));

/** The `.jsonl` that this transcript hides, as a conversion that was cut short leaves it. */
export function hiddenBy(home: Home, file: TranscriptFile): TranscriptFile | undefined {
  const hidden = transcriptFile(home, file.id, "jsonl");
  return file.format !== "jsonl" && existsSync(hidden.path) ? hidden : undefined;
}

/** A transcript with its size and time. turnlog only appends, so equal stamps mean equal content. */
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

/** Throws if the transcript is there and may not be read. */
export function checkReadable(home: Home, id: string): void {
  const file = findTranscript(home, id);
  if (file) ifPresent(() => accessSync(file.path, constants.R_OK));
}

/** Gives the function that lists every file that a session may have, with its logs last. It reads the folder once. */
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
      ...kept,
      ...logs.map(paths.torn),
      ...logs.slice(1).map((log) => log + PACKED),
      ...logs,
    ];
  };
}

/**
 * Removes sessions, given parents first, whose locks the caller holds. The root's transcript goes last, so
 * after a crash what is left is a smaller tree of whole sessions, and the removal can be run again.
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
