/** Reading an artifact a page at a time. A page is capped in characters too, so any line can be read. */
import { checkCount, TurnlogError } from "../model/errors.js";
import { boundary, countLines } from "../model/text.js";
import { findBlobs, readBlob } from "../storage/blobs.js";
import type { Home } from "../storage/home.js";

export const PAGE_CHARS = 16_000;
const PAGE_LINES = 200;

export interface PageOptions {
  /** The first line, from 1. */
  offset?: number;
  /** The most lines. 200 unless given. */
  limit?: number;
  /** From the page before, in place of `offset`. */
  cursor?: string;
}

export interface ArtifactPage {
  id: string;
  text: string;
  firstLine: number;
  lastLine: number;
  totalLines: number;
  /** Gives the next page; null at the end. Pages joined are the artifact, exactly. */
  cursor: string | null;
}

/** The full hash for an artifact id, which is any unique start of one. */
function resolveArtifact(home: Home, id: string): string {
  const found = /^[0-9a-f]{6,64}$/.test(id) ? findBlobs(home, id) : [];
  if (found.length > 1)
    throw new TurnlogError("ambiguous", `"${id}" starts several artifacts: ${found.join(", ")}.`);
  if (found[0]) return found[0];
  const advice = "Its id follows artifact= in the tool result that it came from.";
  throw new TurnlogError("not_found", `There is no artifact "${id}". ${advice}`);
}

export const artifactBytes = (home: Home, id: string): Buffer => readBlob(home, resolveArtifact(home, id));

/** Where a page starts, as an offset in the text. */
export function startOf(text: string, { offset = 1, cursor }: PageOptions): number {
  checkCount("offset", offset);
  if (cursor !== undefined) {
    const at = Number(/^c(\d+)$/.exec(cursor)?.[1]);
    if (at <= text.length) return boundary(text, at);
    throw new TurnlogError("bad_usage", `"${cursor}" is no cursor of this artifact. Use the last page's.`);
  }
  let start = 0;
  for (let line = 1; line < offset && start < text.length; line++)
    start = text.indexOf("\n", start) + 1 || text.length;
  return start;
}

export const cursorAt = (text: string, at: number): string | null => (at < text.length ? `c${at}` : null);
export const lineAt = (text: string, at: number): number => countLines(`${text.slice(0, at)}.`);

export function readPage(id: string, text: string, options: PageOptions = {}): ArtifactPage {
  checkCount("limit", options.limit);
  const start = startOf(text, options);
  let end = start;
  for (let lines = 0; lines < (options.limit ?? PAGE_LINES) && end < text.length; lines++) {
    const next = text.indexOf("\n", end) + 1 || text.length;
    if (next - start > PAGE_CHARS) {
      if (lines === 0) end = boundary(text, start + PAGE_CHARS);
      break;
    }
    end = next;
  }
  const page = text.slice(start, end);
  const firstLine = lineAt(text, start);
  const lastLine = firstLine + countLines(page) - 1;
  return { id, text: page, firstLine, lastLine, totalLines: countLines(text), cursor: cursorAt(text, end) };
}

/** Whether text is a page as `--json` prints it, which is known by its looks when its call is not at hand. */
export const isPage = (text: string): boolean =>
  text.length <= PAGE_CHARS * 7 && /^\{\s*"id": ?"[0-9a-f]{6,64}",\s*"(?:text|matches)":/.test(text);
