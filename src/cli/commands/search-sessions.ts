import type { Hit, Matches } from "../../catalog/text/find-text.js";
import { MAX_QUERY_BYTES, queryTooLong } from "../../catalog/text/query.js";
import { localTime } from "../../model/figures.js";
import { labelOf } from "../../model/summary.js";
import { clip, plural } from "../../model/text.js";
import { SEARCH_OPTIONS } from "../../operations/search.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { offerSync } from "../print/imports.js";
import { TITLE_WIDTH } from "../print/table.js";
import { safeLine } from "../safe-text.js";

const HITS_SHOWN = 3;
const ANSWERS_AT_TERMINAL = 5;
const HITS_IN_ONE_SESSION = 20;

/** Colours a hit's matches. Without colour no markers are added, so that `grep` still finds the phrase. */
function highlighted(out: Output, { snippet, highlights }: Hit): string {
  let text = "";
  let at = 0;
  for (const [start, end] of highlights) {
    text += safeLine(snippet.slice(at, start)) + out.paint("mark", safeLine(snippet.slice(start, end)));
    at = end;
  }
  return text + safeLine(snippet.slice(at));
}

function printMatches(out: Output, found: Matches, shown: number): void {
  const blocks = found.sessions.map((session) => {
    const about = safeLine(
      [
        session.scope && `scope ${session.scope}`,
        session.source,
        localTime(session.updatedAt),
        session.workdir,
      ]
        .filter(Boolean)
        .join(" · "),
    );
    const title = out.paint("bold", safeLine(clip(out.masked(labelOf(session)), TITLE_WIDTH)));
    const hits = found.hits.filter((hit) => hit.sessionId === session.id);
    const lines = hits
      .slice(0, shown)
      .map((hit) => `  ${out.paint("dim", `#${hit.seq} ${hit.role}`.padEnd(15))} ${highlighted(out, hit)}`);
    if (hits.length > shown)
      lines.push(out.paint("dim", `  and ${hits.length - shown} more, which --json lists`));
    if (session.resume) lines.push(out.paint("dim", `  ${"resume".padEnd(15)} ${safeLine(session.resume)}`));
    return [
      `${title}  ${out.paint("cyan", safeLine(session.id))}  ${out.paint("dim", about)}`,
      ...lines,
    ].join("\n");
  });
  if (blocks.length > 0) out.line(blocks.join("\n\n"));
}

/** Reads a text to search for from stdin. Stops as soon as it is too long, since the input may never end. */
export async function readQuery(stdin: NodeJS.ReadStream): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    // UTF-16 takes up to twice the bytes of UTF-8, after its byte order mark.
    if (bytes.length > 2 * MAX_QUERY_BYTES + 6) throw queryTooLong();
  }
  // PowerShell saves redirected output as UTF-16.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
  return new TextDecoder(encoding).decode(bytes).replace(/^[\r\n]+|\r?\n$/g, "");
}

export const searchSessions = defineCommand({
  operand: "QUERY",
  about: "find words, a question's answer, or a pasted problem; - reads stdin",
  options: SEARCH_OPTIONS,
  async run(invocation) {
    const { operand, options, out, stdin, store } = invocation;
    const query = operand === "-" ? await readQuery(stdin()) : operand;
    const { literal, limit } = options;
    const shown = options.session === undefined ? HITS_SHOWN : HITS_IN_ONE_SESSION;
    const found = await (await store()).search(query, { ...options, hits: shown });
    if (out.json) return out.value(found);

    if (found.mode === "fuzzy") out.note("No text matches. These names and titles are close:");
    // Many sessions match some word of a question, so limit the results to keep the best on the screen.
    const most = out.terminal && limit === undefined ? ANSWERS_AT_TERMINAL : undefined;
    const best = (matches: Matches) => ({ ...matches, sessions: matches.sessions.slice(0, most) });
    const printed = found.mode === "ranked" ? best(found) : found;
    printMatches(out, printed, shown);
    if (found.partial && found.total === 0) {
      out.note("No session has all those words as they are written. These come closest:");
      printMatches(out, best(found.partial), shown);
    }
    const more = found.total - printed.sessions.length;
    if (more > 0) out.note(`${more} more sessions match: -n ${found.total} shows them all.`);
    const hidden =
      found.total === 0 &&
      !literal &&
      !options.archived &&
      (await (await store()).search(query, { ...options, archived: true, limit: 0 })).total;
    if (hidden) out.note(`No matches, except in ${plural(hidden, "archived session")}: --all shows them.`);
    else if (found.total === 0 && !found.partial)
      out.note(
        found.mode === "words" ? "No matches. For a piece of a word, try word* or --literal." : "No matches.",
      );
    if (found.total === 0 || found.mode === "fuzzy") await offerSync(out, await store());
  },
});
