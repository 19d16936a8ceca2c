/** Finding and reading a transcript. Nothing here writes, locks or waits. */
import { existsSync } from "node:fs";
import { TurnlogError } from "../model/errors.js";
import { FORMATS, type Format, type SessionRecord } from "../model/records.js";
import { hasRecordHead, wrongBodyField } from "../model/validate.js";
import { type Codec, type Damage, type LogItem, readBackwards } from "../storage/codec.js";
import { FileView } from "../storage/file-view.js";
import { framed } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { jsonLines } from "../storage/json-lines.js";
import { checkVersion, damageWarning } from "../storage/record-log.js";

export const CODECS: Record<Format, Codec> = { msgpack: framed, jsonl: jsonLines };

export interface TranscriptFile {
  id: string;
  format: Format;
  path: string;
}

export const transcriptFile = (home: Home, id: string, format: Format): TranscriptFile => ({
  id,
  format,
  path: home.paths.transcript(id, format),
});

/** The `.msgpack` if there is one, else the `.jsonl`. */
export function findTranscript(home: Home, id: string): TranscriptFile | undefined {
  return FORMATS.map((format) => transcriptFile(home, id, format)).find((file) => existsSync(file.path));
}

export function requireTranscript(home: Home, id: string): TranscriptFile {
  const file = findTranscript(home, id);
  if (file) return file;
  throw new TurnlogError("not_found", `Session ${id} has been deleted.`);
}

export const isRecord = (value: unknown): value is SessionRecord =>
  hasRecordHead(value) && wrongBodyField(value) === undefined;

function checked(path: string, item: LogItem): LogItem<SessionRecord> {
  if (item.kind !== "record") return item;
  const { record, offset, end } = item;
  // The version comes first: a newer header need not look like today's.
  const { type, format } = Object(record);
  if (type === "header" && typeof format === "number") checkVersion(path, format);
  return isRecord(record) ? (item as LogItem<SessionRecord>) : { kind: "damaged", offset, end };
}

export function* items(view: FileView, format: Format, from = 0): Generator<LogItem<SessionRecord>> {
  for (const item of CODECS[format].read(view, from, view.size)) yield checked(view.path, item);
}

export function* itemsBackwards(view: FileView, format: Format): Generator<LogItem<SessionRecord>> {
  for (const item of readBackwards(view, CODECS[format])) yield checked(view.path, item);
}

/** The record that starts at `offset`, if it can be read. */
export function recordAt(
  home: Home,
  view: FileView,
  format: Format,
  offset: number,
): SessionRecord | undefined {
  for (const item of items(view, format, offset)) {
    if (item.kind !== "edited") return item.kind === "record" ? item.record : undefined;
    home.warn(damageWarning(view.path, item));
  }
  return undefined;
}

/** A file that went through `jq` fails its checksum on every line. Its first few make the point. */
export const DAMAGE_SHOWN = 5;

export function reportDamage(home: Home, path: string, damage: Damage, nth: number): void {
  if (nth <= DAMAGE_SHOWN) home.warn(damageWarning(path, damage));
  if (nth === DAMAGE_SHOWN)
    home.warn({ code: "damage", message: `${path}: any further damage is not listed.` });
}

/** Every record that can be read, with a warning for what cannot. */
export function* readRecords(home: Home, file: Omit<TranscriptFile, "id">): Generator<SessionRecord> {
  const view = new FileView(file.path);
  try {
    let harmed = 0;
    for (const item of items(view, file.format)) {
      if (item.kind === "record") yield item.record;
      else reportDamage(home, file.path, item, ++harmed);
    }
  } finally {
    view.close();
  }
}

/** The records, newest first, at the cost of those taken. Damage is passed over in silence. */
export function* recordsBackwards(file: TranscriptFile): Generator<SessionRecord> {
  const view = new FileView(file.path);
  try {
    for (const item of itemsBackwards(view, file.format)) if (item.kind === "record") yield item.record;
  } finally {
    view.close();
  }
}
