/** Reads an artifact (a stored tool output) in pages, each limited in both lines and characters. */

import { TurnlogError } from "../../model/errors.js";
import { checkOptions, count, MASK_ONLY, type OptionsOf, text } from "../../model/options.js";
import { boundary, countLines } from "../../model/text.js";
import { isBlobHash } from "../../model/validate.js";
import { findBlobs, readBlob, tryReadBlob } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";

export const PAGE_CHARS = 16_000;
const PAGE_LINES = 200;

export const PAGE_OPTIONS = {
  offset: count(1).flag("--offset N", "the first line, from 1"),
  limit: count(1).flag("-n, --limit, --max-count N", "the most lines; 200 unless given"),
  cursor: text({ mayBeEmpty: true }).flag("--cursor C", "go on from where the last page ended"),
  ...MASK_ONLY,
};
export type PageOptions = OptionsOf<typeof PAGE_OPTIONS>;

export interface ArtifactPage {
  id: string;
  text: string;
  firstLine: number;
  lastLine: number;
  totalLines: number;
  /** A cursor for the next page, or null at the end. Concatenated pages equal the artifact exactly. */
  cursor: string | null;
}

/** Whether `id` can name an artifact, which any unique prefix of its hash does, of six or more digits. */
export const isArtifactId = (id: string): boolean => /^[0-9a-f]{6,64}$/.test(id);

/** Returns the only one of `found`, the blobs whose hashes start with `id`, or throws. */
export function onlyArtifact<Blob extends { hash: string }>(id: string, found: Blob[]): Blob {
  if (found.length > 1)
    throw new TurnlogError(
      "ambiguous",
      `"${id}" starts several artifacts: ${found.map(({ hash }) => hash).join(", ")}.`,
    );
  if (found[0]) return found[0];
  const advice = "Its id follows artifact= in the tool result that it came from.";
  throw new TurnlogError("not_found", `There is no artifact "${id}". ${advice}`);
}

export function artifactBytes(home: Home, id: string): Buffer {
  // A whole hash needs no search, which would list every packed session's blobs.
  const bytes = isBlobHash(id) ? tryReadBlob(home, id) : "missing";
  if (typeof bytes !== "string") return bytes;
  const found = isArtifactId(id) ? findBlobs(home, id).map((hash) => ({ hash })) : [];
  return readBlob(home, onlyArtifact(id, found).hash);
}

/** Returns the offset in `text` at which the requested page starts. */
export function startOf(text: string, { offset = 1, cursor }: PageOptions): number {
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

export const pageCursor = (text: string, at: number): string | null => (at < text.length ? `c${at}` : null);
export const lineAt = (text: string, at: number): number => countLines(`${text.slice(0, at)}.`);

export function readPage(id: string, text: string, options: PageOptions = {}): ArtifactPage {
  checkOptions("readArtifact", PAGE_OPTIONS, options);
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
  return { id, text: page, firstLine, lastLine, totalLines: countLines(text), cursor: pageCursor(text, end) };
}

/** Whether `text` looks like an artifact's page or matches as `--json` prints them, whatever tool ran. */
export const isPage = (text: string): boolean =>
  text.length <= PAGE_CHARS * 7 && /^\{\s*"id": ?"[0-9a-f]{6,64}",\s*"(?:text|matches)":/.test(text);
