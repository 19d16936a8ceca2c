/** Prints patches, conflicts and changed files for reading at a terminal. */
import type { FileInfo } from "../../files/describe.js";
import type { Conflict } from "../../files/undo/plan.js";
import type { Output, Style } from "../output.js";
import { safe, safeLine } from "../safe-text.js";

const HUNK_LINES = 20;

export const CHANGE_STYLES: Record<FileInfo["change"], Style> = {
  created: "green",
  modified: "yellow",
  deleted: "red",
};

function styleOf(line: string): Style | undefined {
  if (/^(?:diff --git |--- (?:"?a\/|\/dev\/null)|\+\+\+ (?:"?b\/|\/dev\/null))/.test(line)) return "bold";
  if (line.startsWith("@@")) return "cyan";
  if (line.startsWith("+")) return "green";
  return line.startsWith("-") ? "red" : undefined;
}

export function printPatch(out: Output, patch: string): void {
  const readable = safe(patch).replace(
    /^GIT binary patch\nliteral (\d+)\n(?:.+\n)*\n/gm,
    "Binary file, now $1 bytes\n",
  );
  out.write(readable.replace(/^.+$/gm, (line) => out.paint(styleOf(line), line)));
}

export function printConflict(out: Output, { path, reason, hunks }: Conflict): void {
  out.line(`${out.paint("red", "conflict")}  ${safeLine(path)}: ${reason}`);
  const side = (label: string, style: Style | undefined, text: string) => {
    const lines = text === "" ? [] : safe(text).replace(/\n$/, "").split("\n");
    const more = lines.length > HUNK_LINES ? `, the first ${HUNK_LINES} of ${lines.length} lines` : "";
    out.line(out.paint("dim", `    ${label}${more}:${lines.length === 0 ? " nothing" : ""}`));
    for (const line of lines.slice(0, HUNK_LINES)) out.line(`      ${out.paint(style, line)}`);
  };
  for (const { line, now, after, before } of hunks) {
    out.line(out.paint("cyan", `  at line ${line}`));
    side("now", "yellow", now);
    side("as the checkpoint left it", undefined, after);
    side("before the checkpoint", "green", before);
  }
}

export const changedPath = (out: Output, { change, path }: Pick<FileInfo, "change" | "path">): string =>
  `${out.paint(CHANGE_STYLES[change], change.padEnd(8))}  ${safeLine(path)}`;

/** Returns the suffix for a file's name: "+N -M", "binary", "lines unknown", or "" if its lines were not counted. */
export function lineCounts(
  out: Output,
  { added, removed, binary, linesUnknown }: FileInfo & { linesUnknown?: true },
): string {
  if (linesUnknown) return out.paint("dim", "  lines unknown");
  if (binary) return out.paint("dim", "  binary");
  return added === undefined ? "" : `  ${out.paint("green", `+${added}`)} ${out.paint("red", `-${removed}`)}`;
}
