import { boundary, type Span } from "../model/text.js";
import { MASK } from "../redaction/mask.js";
import type { SecretFinder } from "../redaction/secrets.js";
import type { Locator } from "./locate.js";

const BEFORE = 50;
const LENGTH = 170;
/** A secret that a cut runs through must still be recognised, so more is looked at than is shown. */
const SECRET_MARGIN = 400;
const KEY_BLOCK_CHARS = 8192;

export interface Snippet {
  snippet: string;
  /** The matches, as ranges of UTF-16 offsets in `snippet`. */
  highlights: Span[];
}

/** The match that has the most different matches soon after it. */
function richest(text: string, spans: Span[]): Span {
  const variety = ([start]: Span, index: number) => {
    const near = spans.slice(index, index + 8).filter(([, end]) => end <= start + LENGTH - BEFORE);
    return new Set(near.map((span) => text.slice(...span).toLowerCase())).size;
  };
  const scores = spans.map(variety);
  return spans[scores.indexOf(Math.max(...scores))] ?? [0, 0];
}

function secretsNear(text: string, [from, to]: Span, find: SecretFinder): Span[] {
  const earlier = Math.max(0, from - KEY_BLOCK_CHARS);
  const block = text.slice(earlier, to + SECRET_MARGIN).lastIndexOf("-----BEGIN");
  const start = Math.max(0, Math.min(from - SECRET_MARGIN, block < 0 ? from : earlier + block));
  const end = to + (block < 0 ? SECRET_MARGIN : KEY_BLOCK_CHARS);
  return find(text.slice(start, end)).map(([a, b]) => [start + a, start + b]);
}

/** One line of `text` around its best match. */
export function snippetOf(text: string, locate: Locator, findSecrets?: SecretFinder): Snippet {
  const spans = locate(text);
  const [start, end] = richest(text, spans);
  const lead = text.slice(Math.max(0, start - BEFORE), start);
  const from = boundary(text, start - lead.length + (start > BEFORE ? lead.search(/\s/) + 1 : 0));
  const to = boundary(text, Math.max(from + LENGTH, Math.min(end, from + 3 * LENGTH)));

  const secrets = findSecrets ? secretsNear(text, [from, to], findSecrets) : [];
  const within = (list: Span[], at: number) => list.some(([a, b]) => a <= at && at < b);
  const cuts = [...new Set([from, to, ...spans.flat(), ...secrets.flat()])].filter(
    (at) => from <= at && at <= to,
  );
  cuts.sort((a, b) => a - b);

  let snippet = from > 0 ? "…" : "";
  const highlights: Span[] = [];
  for (const [index, at] of cuts.slice(0, -1).entries()) {
    const hidden = within(secrets, at);
    if (hidden && at > from && within(secrets, at - 1)) continue;
    const piece = hidden
      ? MASK
      : text
          .slice(at, cuts[index + 1])
          .replace(/\s+/g, " ")
          .toWellFormed();
    if (within(spans, at)) highlights.push([snippet.length, snippet.length + piece.length]);
    snippet += piece;
  }
  return { snippet: to < text.length ? `${snippet}…` : snippet, highlights };
}
