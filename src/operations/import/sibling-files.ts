/** Reads the auxiliary files that an agent keeps near a transcript. */
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { digest, type SourceFile } from "../../agents/reader.js";
import { type Json, tryParse, withinDepth } from "../../model/json.js";
import { MAX_RECORD_BYTES } from "../../model/limits.js";
import { ifPresent } from "../../storage/files.js";
import { type Home, warningOnce } from "../../storage/home.js";
import type { ForeignSource } from "./source.js";

const CACHED_FILES = 64;
const MAX_BYTES = MAX_RECORD_BYTES / 2;

/** Refuses a symlink along `relative`, so that an untrusted folder cannot import other local files. */
function readText(folder: string, relative: string, home?: Home): string | undefined {
  return ifPresent(() => {
    const path = join(folder, relative);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
    const ancestor = join(folder, /^(?:\.\.\/)*/.exec(relative)?.[0] ?? "");
    const direct = realpathSync(path) === join(realpathSync(ancestor), path.slice(ancestor.length));
    if (direct && stats.size <= MAX_BYTES) return new TextDecoder().decode(readFileSync(path));
    const reason = direct ? `it is over ${MAX_BYTES / 2 ** 20} MiB` : "it is reached by a link";
    const message = `${path} is not in the store, because ${reason}. Keep a copy of it.`;
    home?.warn({ code: "skipped", message });
    return undefined;
  });
}

export function parseValues(text = ""): Json[] {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const whole = lines.length > 1 ? tryParse(text) : undefined;
  return whole === undefined ? lines.map((line) => tryParse(line) ?? line) : [whole];
}

/** Hashes the transcript's lines that are kept in other files. Returns undefined if there are none. */
export function companionsVersion({ reader, file }: Pick<ForeignSource, "reader" | "file">) {
  const lines = reader.companions?.(file).filter((line) => withinDepth(line)) ?? [];
  return lines.length > 0 ? digest(JSON.stringify(lines)) : undefined;
}

/** Caches parsed files for one import or sync, since many transcripts may share one index file. */
export class SiblingFiles {
  readonly #values = new Map<string, Json[]>();
  /** The last lookup. Consecutive transcripts ask for the same file, and `join` is measurably slow. */
  #last = { folder: "", relative: "", values: [] as Json[] };

  readonly #home: Home | undefined;

  /** If `home` is given, warns of each file that is skipped. */
  constructor(home?: Home) {
    this.#home = home && warningOnce(home);
  }

  /** `transcript` is an absolute path. */
  of(transcript: string): SourceFile {
    const cut = transcript.lastIndexOf(sep);
    const folder = transcript.slice(0, cut) || sep;
    return {
      stem: transcript
        .slice(cut + 1)
        .replace(/\.zst$/, "")
        .replace(/(?<=.)\.[^.]*$/, ""),
      folder: folder.slice(folder.lastIndexOf(sep) + 1),
      path: transcript,
      text: (relative) => readText(folder, relative, this.#home),
      values: (relative) => this.#read(folder, relative),
    };
  }

  #read(folder: string, relative: string): Json[] {
    if (folder === this.#last.folder && relative === this.#last.relative) return this.#last.values;
    const path = join(folder, relative);
    const values = this.#values.get(path) ?? parseValues(readText(folder, relative, this.#home));
    if (this.#values.size >= CACHED_FILES) this.#values.clear();
    this.#values.set(path, values);
    this.#last = { folder, relative, values };
    return values;
  }
}
