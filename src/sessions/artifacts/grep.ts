/** Searches one artifact (a stored tool output). RE2 takes linear time, so no pattern can cause a hang. */

import { RE2JS } from "re2js";
import { messageOf, TurnlogError } from "../../model/errors.js";
import { checkOptions } from "../../model/options.js";
import { boundary, slice } from "../../model/text.js";
import { lineAt, PAGE_CHARS, PAGE_OPTIONS, type PageOptions, pageCursor, startOf } from "./read.js";

const CONTEXT_CHARS = 150;
const MATCHES = 200;

export interface ArtifactMatch {
  line: number;
  /** The matching line or, if the line is long, the part around the match. */
  text: string;
  /** A cursor for reading the artifact from the start of `text`. */
  cursor: string;
}

export interface ArtifactMatches {
  id: string;
  matches: ArtifactMatch[];
  /** A cursor for the next page of matches, or null at the end. */
  cursor: string | null;
}

type Finder = (from: number) => [start: number, end: number] | undefined;

function isJavaScriptPattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}

/**
 * Returns a search function. People and models paste text such as `foo(` and `a[0]`, so a pattern that does
 * not compile, or matches nothing, is searched for as literal text. Throws if the pattern is valid in
 * JavaScript but not in RE2, and does not occur as literal text either.
 */
function finder(text: string, pattern: string): Finder {
  const literally: Finder = (from) => {
    const start = text.indexOf(pattern, from);
    return start < 0 ? undefined : [start, start + pattern.length];
  };
  if (!/[\\^$.*+?()[\]{}|]/.test(pattern)) return literally;
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern, RE2JS.MULTILINE);
  } catch (error) {
    if (literally(0) || !isJavaScriptPattern(pattern)) return literally;
    const advice = "RE2 has no lookahead, lookbehind or backreferences. Search for a simpler pattern.";
    throw new TurnlogError("bad_usage", `The pattern cannot be used (${messageOf(error)}). ${advice}`);
  }
  const matcher = compiled.matcher(text);
  const byPattern: Finder = (from) => (matcher.find(from) ? [matcher.start(), matcher.end()] : undefined);
  return byPattern(0) ? byPattern : literally;
}

export function grepText(
  id: string,
  text: string,
  pattern: string,
  options: PageOptions = {},
): ArtifactMatches {
  checkOptions("grepArtifact", PAGE_OPTIONS, options);
  const find = finder(text, pattern);
  const matches: ArtifactMatch[] = [];
  let at = startOf(text, options);
  let line = 1;
  let counted = 0;
  let room = PAGE_CHARS;
  for (let found = at < text.length && find(at); found; found = at < text.length && find(at)) {
    if (matches.length === (options.limit ?? MATCHES) || room <= 0)
      return { id, matches, cursor: pageCursor(text, at) };
    const [start] = found;
    const before = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
    const from = boundary(text, start - before.length + before.lastIndexOf("\n") + 1);
    const after = slice(text, start, from + 3 * CONTEXT_CHARS);
    const to = start + (after.includes("\n") ? after.indexOf("\n") : after.length);
    line += lineAt(text.slice(counted, start), start) - 1;
    counted = start;
    matches.push({ line, text: text.slice(from, to).replace(/\r$/, ""), cursor: `c${from}` });
    room -= to - from + 16;
    // If a long line was cut in the middle of a match, resume early enough to find that match.
    at =
      text[to] === "\n"
        ? to + 1
        : Math.max(start + 1, Math.min(to, Math.max(found[1], to - pattern.length + 1)));
  }
  return { id, matches, cursor: null };
}
