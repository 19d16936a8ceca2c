/** Builds the envelope: the status line and excerpt that the model sees in place of long tool output. */
import type { Artifact, ToolResultPart } from "../../model/message.js";
import { boundary, clip, countLines, plural, slice } from "../../model/text.js";

export const artifactId = (blob: string): string => blob.slice(0, 16);

const ERROR_LINE_CHARS = 200;

/** Patterns for log lines that explain a failure: first the strong signs, then the weak ones. */
const FAILURE_PATTERNS = [
  /\bFAIL(?:ED|URE)?\b|\b(?:ERROR|FATAL|PANIC)\b|\b(?:error|fatal|panic)(?:\[\w+\])?:|(?:Error|Exception):|\berror TS\d|^\s{0,16}not ok\b|Traceback \(|ERR!|[✗✘✖×] /gm,
  /\b(?<!\b(?:0|no) )(?:errors?|fail(?:s|ed|ing|ures?)?|exception|panicked|denied|timed out|not found|segmentation fault)\b/gi,
];

/** Returns numbered lines of `text[from, to)` that mention a failure, up to about `budget` characters. */
function errorLines(text: string, from: number, to: number, budget: number): string[] {
  const middle = text.slice(from, to);
  const found = new Map<number, string>();
  let left = budget;
  for (const pattern of FAILURE_PATTERNS) {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(middle); match && left > 0; match = pattern.exec(middle)) {
      const start = middle.lastIndexOf("\n", match.index) + 1;
      const newline = middle.indexOf("\n", match.index + match[0].length);
      const end = newline < 0 ? middle.length : newline;
      pattern.lastIndex = end;
      if (found.has(start)) continue;
      const shown = end - start > ERROR_LINE_CHARS ? Math.max(start, match.index - 40) : start;
      const piece = slice(middle, shown, Math.min(end, shown + ERROR_LINE_CHARS + 1));
      const line = clip(piece.trim(), ERROR_LINE_CHARS);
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

/** Shortens text to its head, its tail (where totals are) and error lines. Prefers to cut between lines. */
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
