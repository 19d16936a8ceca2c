/**
 * For an agent that numbers a session's lines, and never rewrites a file. To withdraw a turn it opens a new
 * file, a segment, whose numbers start again where the turn began. A fork's first segment starts where its
 * origin stood, and holds none of the origin's lines.
 */
import type { Json, JsonObject } from "../model/json.js";
import type { SourceFile } from "./reader.js";

/** What a segment's first line says. */
export interface SegmentHeader {
  line: JsonObject;
  sourceId: string;
  time: string;
  /** The segment takes the place of the lines from this number on. */
  ordinal: number;
  /** The id of the file that has the line before that one. */
  base?: string;
  /** For a fork, its origin, and how many of the lines before the segment are the origin's. */
  origin?: { sourceId: string; lines: number };
}

export interface SegmentContract {
  /** The number of a line, or of what a record keeps of it in `native`. */
  ordinalOf(line: Json | undefined): number | undefined;
  timeOf(line: Json): string | undefined;
  headerOf(line: Json | undefined): SegmentHeader | undefined;
  /** Where other segments may be, relative to this file's folder, and how many folders down. */
  folders(file: SourceFile): { folder: string; depth: number }[];
  /** The id of the segment in a file of this name, if it is the session's. The first has the session's own id. */
  fileId(name: string, sourceId: string): string | undefined;
  /** The first line of a file that holds all of a session's history, and so points at no other. */
  standalone(header: SegmentHeader): Json;
  /** A header as it stands further down such a file. It is still read as that header. */
  inner(header: SegmentHeader): Json;
}
