/** What the model sees in place of long tool output. */
import type { Artifact, ToolResultPart } from "../../model/message.js";
import { boundary, clip, countLines, plural, slice } from "../../model/text.js";

export const artifactId = (blob: string): string => blob.slice(0, 16);

const ERROR_LINE_CHARS = 200;

/** Words that mark a line of a log as the reason for a failure, then the ones that only might. */
const VERDICTS = [
  /\bFAIL(?:ED|URE)?\b|\b(?:ERROR|FATAL|PANIC)\b|\b(?:error|fatal|panic)(?:\[\w+\])?:|(?:Error|Exception):|\berror TS\d|^\s{0,16}not ok\b|Traceback \(|ERR!|[✗✘✖×] /gm,
  /\b(?<!\b(?:0|no) )(?:errors?|fail(?:s|ed|ing|ures?)?|exception|panicked|denied|timed out|not found|segmentation fault)\b/gi,
];

/** Lines of `text[from, to)` that speak of failure, numbered, within `budget` characters. */
function errorLines(text: string, from: number, to: number, budget: number): string[] {
  const middle = text.slice(from, to);
  const found = new Map<number, string>();
  let left = budget;
  for (const verdict of VERDICTS) {
    verdict.lastIndex = 0;
    for (let match = verdict.exec(middle); match && left > 0; match = verdict.exec(middle)) {
      const start = middle.lastIndexOf("\n", match.index) + 1;
      const newline = middle.indexOf("\n", match.index + match[0].length);
      const end = newline < 0 ? middle.length : newline;
      verdict.lastIndex = end;
      if (found.has(start)) continue;
      const shown = end - start > ERROR_LINE_CHARS ? Math.max(start, match.index - 40) : start;
      const line = clip(
        slice(middle, shown, Math.min(end, shown + ERROR_LINE_CHARS + 1)).trim(),
        ERROR_LINE_CHARS,
      );
      found.set(start, line);
      left -= line.length + 8;
    }
  }
  let line = 1;
  let counted = 0;
  return [...found]
    .sort(([a], [b]) => a - b)
    .map(([start, shown]) => {
      line += countLines(`${text.slice(counted, from + start)}.`) - 1;
      counted = from + start;
      return `${line}: ${shown}`;
    });
}

/** The head, the tail, where totals are, and the error lines between them. Cuts fall between lines if they can. */
export function excerpt(text: string, budget: number): string {
  const headRoom = Math.ceil(budget * 0.3);
  const tailRoom = Math.ceil(budget * 0.4);
  if (text.length <= budget) return text;
  const lastBreak = text.lastIndexOf("\n", headRoom);
  const headEnd = lastBreak >= headRoom / 2 ? lastBreak + 1 : boundary(text, headRoom);
  const end = Math.max(headEnd, text.trimEnd().length);
  const tailFrom = Math.max(headEnd, end - tailRoom);
  const firstBreak = text.indexOf("\n", tailFrom);
  const tailStart =
    firstBreak >= 0 && firstBreak < end - tailRoom / 2 ? firstBreak + 1 : boundary(text, tailFrom);

  const errors = errorLines(text, headEnd, tailStart, budget * 0.3);
  const left = `${plural(countLines(text.slice(headEnd, tailStart)), "line")}, ${tailStart - headEnd} characters`;
  return [
    text.slice(0, headEnd).trimEnd(),
    errors.length > 0 ? `--- omitted: ${left}, among them ---` : `--- omitted: ${left} ---`,
    ...errors,
    ...(errors.length > 0 ? ["--- end of output ---"] : []),
    text.slice(tailStart, end),
  ].join("\n");
}

export function envelope(
  result: ToolResultPart,
  artifact: Artifact,
  text: string,
  options: { threshold: number; path?: string },
): string {
  const fields = {
    status: result.isError || result.exitCode ? "error" : "ok",
    exit: result.exitCode,
    path: options.path,
    artifact: artifactId(artifact.blob),
    bytes: artifact.bytes,
    lines: artifact.lines,
  };
  const head = Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${value}`],
  );
  const budget = Math.min(Math.max(options.threshold / 2, 120), 1500);
  return [head.join(" "), "--- excerpt (read_artifact has the whole) ---", excerpt(text, budget)].join("\n");
}
