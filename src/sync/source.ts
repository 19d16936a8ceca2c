/** Telling what a file is, by what is in it. */
import { readFileSync } from "node:fs";
import { join, parse } from "node:path";
import type { Identity, Importer } from "../importers/importer.js";
import { IMPORTERS } from "../importers/importers.js";
import { isObject, type JsonObject, tryParse } from "../model/json.js";
import type { Format } from "../model/records.js";
import { sha256 } from "../storage/blobs.js";
import { type FileView, viewing } from "../storage/file-view.js";
import { ifPresent } from "../storage/files.js";
import { MARKER } from "../storage/framed.js";
import { fileLines } from "../storage/lines.js";

/** A file whose first lines tell nothing is refused without reading the rest. */
const LINES_TO_RECOGNIZE = 50;

export interface ForeignSource {
  kind: "foreign";
  path: string;
  importer: Importer;
  identity: Identity;
}

export type Source = ForeignSource | { kind: "turnlog"; path: string; format: Format };

/** Each line that is not blank, as an object or, if it is none, as nothing. */
function* parsedLines(view: FileView): Generator<JsonObject | undefined> {
  for (const { bytes } of fileLines(view)) {
    if (bytes?.length === 0) continue;
    const value = bytes?.[0] === 0x7b ? tryParse(bytes.toString()) : undefined;
    yield isObject(value) ? value : undefined;
  }
}

function identify(view: FileView, importer: Importer): Identity {
  const { dir, name: stem } = parse(view.path);
  const lines = {
    *[Symbol.iterator]() {
      for (const line of parsedLines(view)) if (line) yield line;
    },
  };
  const sidecar = (suffix: string) => {
    const bytes = ifPresent(() => readFileSync(join(dir, stem + suffix)));
    const value = bytes && tryParse(new TextDecoder().decode(bytes));
    return isObject(value) ? value : undefined;
  };
  const [[opening], [first]] = [parsedLines(view), lines];
  const fingerprint = sha256(JSON.stringify(first)).slice(0, 16);
  return importer.identify(lines, { stem, sidecar, fingerprint, startsDamaged: !opening });
}

export function recognize(path: string): Source | undefined {
  return viewing(path, (view): Source | undefined => {
    if (view.bytes(0, 64 * 1024).includes(MARKER)) return { kind: "turnlog", path, format: "msgpack" };
    let left = LINES_TO_RECOGNIZE;
    for (const line of parsedLines(view)) {
      if (left-- === 0) break;
      if (!line) continue;
      if (typeof line.seq === "number" && typeof line.type === "string" && typeof line.time === "string") {
        return { kind: "turnlog", path, format: "jsonl" };
      }
      const importer = IMPORTERS.find((each) => each.recognizes(line));
      if (importer) return { kind: "foreign", path, importer, identity: identify(view, importer) };
    }
    return undefined;
  });
}
