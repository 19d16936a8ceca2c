/** Reads the hunks of one file's patch, including those of a transcript's edits, which have no position. */

export interface HunkLine {
  sign: "+" | "-" | " ";
  /** The line without its line feed. A carriage return is kept. */
  text: string;
  /** The line's numbers in the old and the new file, from 1, where it is in them and they are known. */
  oldNumber?: number | undefined;
  newNumber?: number | undefined;
  /** The file ends with this line, and without a line feed. */
  isUnterminated?: true;
}

export interface Hunk {
  /** The `@@` line. */
  header: string;
  lines: HunkLine[];
}

/** Whether one file's patch is about a symbolic link, whose only line is its target. */
export const isLinkPatch = (patch: string): boolean =>
  /\n(?:(?:new|deleted) file mode|index \S+) 120000\n/.test(patch);

export function hunksOf(patch: string): Hunk[] {
  const hunks: Hunk[] = [];
  let lines: HunkLine[] | undefined;
  let oldNumber = Number.NaN;
  let newNumber = Number.NaN;
  for (const line of patch.split("\n")) {
    const sign = line[0];
    const last = lines?.at(-1);
    if (sign === "@" && line.startsWith("@@ ")) {
      const [, oldStart, newStart] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      oldNumber = Number(oldStart);
      newNumber = Number(newStart);
      lines = [];
      hunks.push({ header: line, lines });
    } else if (lines && (sign === "+" || sign === "-" || sign === " "))
      lines.push({
        sign,
        text: line.slice(1),
        oldNumber: (sign !== "+" && oldNumber++) || undefined,
        newNumber: (sign !== "-" && newNumber++) || undefined,
      });
    else if (last && sign === "\\") last.isUnterminated = true;
    else lines = undefined;
  }
  return hunks;
}
