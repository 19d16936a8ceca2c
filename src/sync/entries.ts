/** A foreign file's lines as entries. A bad line costs only itself, and its text is kept. */
import { hash } from "node:crypto";
import { type Entry, foreign } from "../importers/importer.js";
import { TurnlogError, type Warning } from "../model/errors.js";
import { isObject, type JsonObject, tryParse, withinDepth } from "../model/json.js";
import { MAX_DEPTH, MAX_RECORD_BYTES } from "../model/limits.js";
import type { FileView } from "../storage/file-view.js";
import { fileLines } from "../storage/lines.js";
import type { ForeignSource } from "./source.js";

/** A record holds the line's data a few levels down. */
const LINE_DEPTH = MAX_DEPTH - 8;
const WARNINGS_PER_FILE = 20;

/** How far the file has been read. It moves on as entries are taken. */
export interface Reading {
  offset: number;
  line: number;
  memory: JsonObject;
}

const digest = (data: string | Buffer) => hash("sha256", data).slice(0, 16);

export function* entries(
  source: ForeignSource,
  view: FileView,
  reading: Reading,
  warn: (warning: Warning) => void,
): Generator<{ entry: Entry; hash: string; bytes: number }> {
  let warnings = 0;
  const complain = (line: number, what: string) => {
    const more = ++warnings === WARNINGS_PER_FILE ? " Any further bad lines are not listed." : "";
    if (warnings <= WARNINGS_PER_FILE)
      warn({ code: "bad_line", message: `${source.path}, line ${line}: ${what}${more}` });
  };
  for (const { bytes, end, terminated } of fileLines(view, reading.offset)) {
    const number = reading.line + 1;
    const text = bytes?.toString() ?? "";
    const line = text === "" ? undefined : tryParse(text);
    if (text !== "" && line === undefined && !terminated) {
      complain(number, "it is incomplete, and will be imported once it has been finished.");
      return;
    }
    reading.offset = end;
    // A last line's newline may come later, and is counted then.
    if (terminated) reading.line = number;
    if (!bytes)
      complain(number, `it is over the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB, and was left out.`);
    if (!bytes || text === "") continue;

    let entry: Entry;
    if (isObject(line) && withinDepth(line, LINE_DEPTH)) {
      try {
        entry = source.importer.read(line, reading.memory, source.identity);
      } catch (error) {
        if (!(error instanceof TurnlogError)) throw error;
        complain(number, `${error.message} It was kept, but not as a message.`);
        entry = { draft: foreign(line, line.type) };
      }
    } else {
      const flaw = isObject(line) ? `it nests deeper than ${LINE_DEPTH} levels` : "it is not a JSON object";
      complain(number, `${flaw}. Its text was kept, but not as a message.`);
      entry = { draft: { type: "foreign", kind: "unreadable", native: text } };
    }
    yield { entry, hash: digest(entry.essence ? JSON.stringify(entry.essence) : bytes), bytes: bytes.length };
  }
}
