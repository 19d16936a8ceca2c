/** The files near a transcript, which hold what its agent does not put in it. */
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import type { SourceFile } from "../importers/importer.js";
import { type Json, tryParse } from "../model/json.js";
import { MAX_RECORD_BYTES } from "../model/limits.js";
import { ifPresent } from "../storage/files.js";

const CACHED_FILES = 64;

/** No link is followed: a folder from a stranger must not bring this machine's files into the store. */
function readText(folder: string, relative: string): string | undefined {
  return ifPresent(() => {
    const path = join(folder, relative);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_RECORD_BYTES / 2) return undefined;
    const ancestor = join(folder, /^(?:\.\.\/)*/.exec(relative)?.[0] ?? "");
    const direct = realpathSync(path) === join(realpathSync(ancestor), path.slice(ancestor.length));
    return direct ? new TextDecoder().decode(readFileSync(path)) : undefined;
  });
}

function parseValues(text = ""): Json[] {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const whole = lines.length > 1 ? tryParse(text) : undefined;
  return whole === undefined ? lines.map((line) => tryParse(line) ?? line) : [whole];
}

/** Lasts for one import or sync, in which an index that many transcripts share is parsed once. */
export class Neighbours {
  readonly #values = new Map<string, Json[]>();

  of(transcript: string): SourceFile {
    const folder = dirname(transcript);
    return {
      stem: parse(transcript.replace(/\.zst$/, "")).name,
      folder: basename(folder),
      text: (path) => readText(folder, path),
      values: (path) => this.#read(folder, path),
    };
  }

  #read(folder: string, relative: string): Json[] {
    const path = join(folder, relative);
    const values = this.#values.get(path) ?? parseValues(readText(folder, relative));
    if (this.#values.size >= CACHED_FILES) this.#values.clear();
    this.#values.set(path, values);
    return values;
  }
}
