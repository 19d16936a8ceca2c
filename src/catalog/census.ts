/**
 * The size and time of every transcript. It is taken before every answer, so while nothing has changed
 * it costs one `stat` a file and one comparison in all.
 */
import { readdirSync, statSync } from "node:fs";
import { sep } from "node:path";
import { FORMATS, type Format } from "../model/records.js";
import type { Home } from "../storage/home.js";
import { parseTranscriptName } from "../storage/layout.js";
import { sizesAndTimes } from "../storage/stat.js";

/** Two changes to a folder within this time may leave it with one change time. */
const tickOf = (time: number) => (time % 1000 === 0 ? 2100 : 50);

export interface Census {
  /** The folder's change time, which vouches for `files`; -1 if it is too recent to. */
  folder: number;
  /** Their names, with `/` between them. */
  files: string;
  /** The bytes of their `sizesAndTimes`. */
  stamps: Uint8Array;
}

const namesOf = (files: string) => (files === "" ? [] : files.split("/"));

function transcriptNames(folder: string): string {
  const all = new Set(readdirSync(folder));
  const hidden = (id: string, format: Format) => format !== FORMATS[0] && all.has(`${id}.${FORMATS[0]}`);
  return [...all]
    .filter((name) => {
      const file = parseTranscriptName(name);
      return file && !hidden(file.id, file.format);
    })
    .join("/");
}

/** Of some transcripts only, given as `files`. It vouches for no others. */
export const censusOf = ({ paths }: Home, files: string): Census => ({
  folder: -1,
  files,
  stamps: new Uint8Array(sizesAndTimes(paths.sessions + sep, namesOf(files)).buffer),
});

export function takeCensus(home: Home, last?: Census): Census {
  const { sessions } = home.paths;
  const changed = statSync(sessions, { throwIfNoEntry: false })?.ctimeMs;
  const folder = changed !== undefined && changed < Date.now() - tickOf(changed) ? changed : -1;
  const files =
    changed === undefined ? "" : changed === last?.folder ? last.files : transcriptNames(sessions);
  return { ...censusOf(home, files), folder };
}

export const isSameCensus = (a: Census, b: Census): boolean =>
  a.folder === b.folder && a.files === b.files && Buffer.compare(a.stamps, b.stamps) === 0;

/** To save in place of a census that cannot be relied on. */
export const unlikeAnyOther = (): Census => ({
  folder: -1,
  files: `.${Math.random()}`,
  stamps: new Uint8Array(1),
});

export function transcriptsOf(census: Census): { id: string; format: Format; stamp: string }[] {
  const stamps = new Float64Array(census.stamps.buffer);
  return namesOf(census.files).flatMap((name, index) => {
    const [file, size] = [parseTranscriptName(name), stamps[index * 2]];
    return file && size !== -1
      ? [{ ...file, stamp: `${file.format[0]}${size}@${stamps[index * 2 + 1]}` }]
      : [];
  });
}
